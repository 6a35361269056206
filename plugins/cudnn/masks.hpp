// Recognises attention's mask and dropout factors from the nodes that compute them.
#pragma once

#include <sexpgpu/graph.hpp>

namespace sx::cudnn {

// Whether every element is 1, or true.
bool is_all_ones(const sx_graph& graph, Id id);

// Whether a mask of [batch heads time time] is true just where the key is not after the query.
bool is_causal(const sx_graph& graph, Id id);

}  // namespace sx::cudnn
