// Puts a matrix product in the form that suits its shape.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

ValueId lower_product(Flow& flow, const sx_node& node, const ValueIds& arguments);

}  // namespace sx::backend
