// The derivative of each primitive that has one result.
#pragma once

#include <optional>

#include "core/ir/builder.hpp"

namespace sx::ir {

// What the node `id`, whose own gradient is `gradient`, adds to that of its operand number
// `which`; nothing where that is zero. Both must be floats.
std::optional<Id> operand_gradient(Builder& builder, Id id, Id gradient, size_t which);

}  // namespace sx::ir
