// The pointwise primitives, and how each dtype is held. In registers, bf16 is an f32,
// which `apply` rounds.
#pragma once

#include <sexpgpu/abi.h>

#include "backends/cpu/codegen/function.hpp"

namespace sx::cpu {

Scalar register_scalar(sx_dtype dtype);
Scalar memory_scalar(sx_dtype dtype);
Value from_memory(const Value& stored, sx_dtype dtype);
Value to_memory(const Value& value, sx_dtype dtype);

// `bits` as in an SX_CONSTANT.
Value constant(Function& function, sx_dtype dtype, int64_t bits);

Value apply(sx_op op, sx_dtype dtype, const std::vector<Value>& operands);

// For SX_SUM and SX_MAX: the value that changes nothing, one step, and the fold of a vector.
Value fold_start(Function& function, sx_op op, sx_dtype dtype);
Value fold_step(sx_op op, const Value& a, const Value& b);
Value fold_lanes(sx_op op, Value vector);

}  // namespace sx::cpu
