// Puts a matrix product in the form that suits its shape.
#pragma once

#include "backends/common/flow.hpp"

namespace sx::backend {

ValueId lower_product(Flow& flow, const sx_node& node, const ValueIds& arguments);

// The fixed inputs of a loop's body that are worth packing beforehand, and their types as panels.
std::map<Id, Type> choose_panels(const sx_node& loop, const Target& target);

ValueId to_panels(Flow& flow, ValueId matrix, const Type& panels);
ValueId from_panels(Flow& flow, ValueId panels, const Type& matrix);

}  // namespace sx::backend
