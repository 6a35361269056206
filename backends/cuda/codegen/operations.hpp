// Dtypes, constants and pointwise primitives, spelt in CUDA C.
#pragma once

#include <sexpgpu/type.hpp>

namespace sx::cuda {

std::string_view register_type(sx_dtype dtype);
std::string_view memory_type(sx_dtype dtype);
std::string from_memory(const std::string& stored, sx_dtype dtype);
std::string to_memory(const std::string& value, sx_dtype dtype);

// `bits` are as in an SX_CONSTANT.
std::string constant(sx_dtype dtype, int64_t bits);

// `from` is the dtype of the first operand.
std::string apply(sx_op op, sx_dtype from, sx_dtype to, const std::vector<std::string>& operands);

// The prelude's name for a reduction, and its result over no elements.
std::string_view fold_name(sx_op op);
std::string fold_start(sx_op op, sx_dtype dtype);

}  // namespace sx::cuda
