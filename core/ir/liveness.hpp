// Which parts of a graph some of its outputs need.
#pragma once

#include <map>

#include "core/ir/graph.hpp"

namespace sx::ir {

using Mask = std::vector<bool>;

// The outputs and inputs of a graph that must stay.
struct GraphUse {
  Mask outputs, inputs;
};

struct Liveness {
  Mask nodes;
  std::map<Id, GraphUse> loops;  // of the live ones
};

Liveness liveness(const sx_graph& graph, const Mask& wanted_outputs);

// Of the loop's body. A carried value stays as both output and input, or as neither.
GraphUse loop_use(const sx_node& loop, Mask wanted_results);

}  // namespace sx::ir
