// Makes values fit the primitives, which neither promote nor broadcast.
#pragma once

#include "core/lang/interpreter.hpp"

namespace sx::lang {

// A tensor as it is; a number, a bool or a nested list of them as a constant.
Tensor to_tensor(Interpreter& interpreter, const Value& value);
Tensor to_tensor(Interpreter& interpreter, const Value& value, sx_dtype dtype);

// The dtype that holds them all, in the order bool, u8, i32, i64, bf16, f32. Numbers are weak: they
// take a tensor's dtype whenever they fit it.
sx_dtype common_dtype(Values values);

// The shape that all broadcast to, leaving out each one's last `kept_axes`.
Shape common_shape(const Trace& trace, std::span<const Tensor> tensors, int kept_axes = 0);

// A pointwise node on tensors that are first broadcast to one shape.
Tensor broadcast_pointwise(Interpreter& interpreter, sx_op op, std::span<const Tensor> tensors);

}  // namespace sx::lang
