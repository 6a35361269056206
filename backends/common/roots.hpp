// Chooses the roots: the values that one kernel computes and others read from memory. Every other
// value is computed again wherever it is used, which for views and cheap arithmetic costs less
// than storing it.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

struct Roots {
  std::vector<bool> is_root;
  std::vector<int> uses;  // counted through views; 0 for dead values
  std::vector<int> cost;  // roughly, in instructions, of one element from the roots that it reads
};

Roots choose_roots(const Flow& flow);

}  // namespace sx::backend
