// Owns the flat arrays of an sx_graph.
#pragma once

#include <memory>
#include <sexpgpu/graph.hpp>

namespace sx::ir {

using Ids = std::vector<Id>;

// Immutable, closed and verified. It keeps its nodes' arrays and subgraphs alive, but not their
// origins.
using Graph = std::shared_ptr<const sx_graph>;

// The two attributes of an SX_LOOP.
inline int64_t turn_count(const sx_node& loop) { return loop.attributes[0]; }
inline int64_t carried_count(const sx_node& loop) { return loop.attributes[1]; }

inline Ids joined(Ids first, const Ids& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// What each of `ids` has become, by a vector or a map.
template <class Table>
Ids renumber(std::span<const Id> ids, const Table& table) {
  Ids renumbered;
  renumbered.reserve(ids.size());
  for (const Id id : ids) renumbered.push_back(table.at(id));
  return renumbered;
}

}  // namespace sx::ir
