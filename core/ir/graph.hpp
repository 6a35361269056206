// Owns the flat arrays of an sx_graph.
#pragma once

#include <memory>
#include <sexpgpu/graph.hpp>

namespace sx::ir {

using Ids = std::vector<Id>;

// Immutable, closed and verified. It keeps its nodes' arrays and subgraphs alive, but not their
// origins.
using Graph = std::shared_ptr<const sx_graph>;

}  // namespace sx::ir
