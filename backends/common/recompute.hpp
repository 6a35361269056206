// Trades time for memory. The forward pass is cut into segments where little crosses from one to
// the next, and the backward pass computes what it needs from inside a segment again.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

// The first `repeated` of `segments` are computed twice.
struct Recipe {
  int segments, repeated;
  auto operator<=>(const Recipe&) const = default;
};

// Those worth trying on this flow, roughly the fastest first.
std::vector<Recipe> recipes_for(const Flow& flow);

// Applies to the bodies of loops too.
Flow recompute(const Flow& flow, Recipe recipe);

}  // namespace sx::backend
