// Nested lists with tensors for leaves, such as a recurrence's state.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::lang {

// In order. A number counts as a tensor and a keyword as a label; anything else is an error.
ir::Ids leaves_of(Interpreter& interpreter, const Value& tree, std::string_view what);

// A tree like `model`, whose leaves are taken off the front of `leaves`.
Value with_leaves(Interpreter& interpreter, const Value& model, std::span<const Id>& leaves);

}  // namespace sx::lang
