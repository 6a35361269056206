// The local rewrites that the Builder applies to each node. None changes a NaN or an infinity,
// a derivative, or the position of a fault.
#pragma once

#include <optional>

#include "core/ir/builder.hpp"

namespace sx::ir {

// A simpler node with the value of `node`, which is well typed but not yet recorded.
std::optional<Id> canonical_form(Builder& builder, const sx_node& node);

// What `id` broadcasts, if it is a broadcast; else itself.
Id without_broadcast(const Builder& builder, Id id);

// Whether `id` is a constant whose every element is `value`.
bool is_uniform(const Builder& builder, Id id, double value);

}  // namespace sx::ir
