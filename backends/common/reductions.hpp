// Puts a sum or maximum in one of the forms that a sweep can fold.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

ValueId lower_reduction(Flow& flow, sx_op op, ValueId x, const Shape& to, const sx_node& node);

}  // namespace sx::backend
