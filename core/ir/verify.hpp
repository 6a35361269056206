// The invariants of a graph, which back ends rely on.
#pragma once

#include "core/ir/graph.hpp"

namespace sx::ir {

// Throws std::logic_error, since only a bug can break them. Subgraphs were verified when made.
void verify(const sx_graph& graph);

}  // namespace sx::ir
