// What each primitive takes and gives. All of these throw ShapeError.
#pragma once

#include "core/ir/graph.hpp"

namespace sx::ir {

// A type whose rank is within the limit and whose size cannot overflow.
Type checked_type(sx_dtype dtype, std::span<const int64_t> shape, const sx_origin* origin);

// The type that `node` must have, given the nodes that are its operands. Its own type is read only
// for what they do not decide, such as the shape of a view.
Type infer_type(const sx_node& node, std::span<const sx_node* const> operands);

}  // namespace sx::ir
