// The primitives that compute a tensor from tensors, as plain loops.
#pragma once

#include "backends/interp/tensor.hpp"

namespace sx::interp {

// Any node of `graph` but an input, a check, a composite, a loop or a result.
Elements compute(const sx_graph& graph, const sx_node& node, const Tensors& operands);

}  // namespace sx::interp
