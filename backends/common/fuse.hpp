// Gathers roots into groups, each of which becomes one kernel.
#pragma once

#include "backends/common/roots.hpp"

namespace sx::backend {

// Element i of the reader needs element i / repeat of the root; any element, if repeat is 0.
struct Read {
  ValueId root;
  int64_t repeat;
  auto operator<=>(const Read&) const = default;
};

// Either one root that has a kind of kernel to itself, or a sweep over `count` elements, in rows
// of `columns`. A sweep's first member may be a matrix product.
struct Group {
  std::vector<ValueId> members;
  std::vector<Read> reads;  // from other groups
  int64_t count = 0;        // 0 unless it is a sweep
  int64_t columns = 0;      // 0 while any width would do
  int cost = 0;
};

struct Fusion {
  Roots roots;
  std::vector<Group> groups;    // in the order that they run
  std::vector<int> group_of;    // for each value; -1 for inputs, constants and non-roots
  std::vector<bool> is_stored;  // for each value: an output, or read by another group
};

Fusion fuse(const Flow& flow);

inline bool may_fault(const Value& value) { return value.op == SX_CHECK || value.op == SX_LOOP; }

}  // namespace sx::backend
