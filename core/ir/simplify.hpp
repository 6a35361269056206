// Prepares a graph that will not be differentiated again for a back end.
#pragma once

#include "core/ir/graph.hpp"

namespace sx::ir {

// Drops what only differentiation needs (identities, stop-gradients, gradient rules), here and in
// subgraphs, and merges and folds what that uncovers. Inputs and outputs stay as they are.
Graph simplify(const sx_graph& graph);

}  // namespace sx::ir
