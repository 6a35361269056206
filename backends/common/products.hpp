// Puts a matrix product in the form that suits its shape.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

ValueId lower_product(Flow& flow, const sx_node& node, const ValueIds& arguments);

// The type of input `id` of a loop's body as panels, if it is fixed and worth packing beforehand.
std::optional<Type> panels_type(const sx_node& loop, Id id, const Target& target);

ValueId to_panels(Flow& flow, ValueId matrix, const Type& panels);
ValueId from_panels(Flow& flow, ValueId panels, const Type& matrix);

}  // namespace sx::backend
