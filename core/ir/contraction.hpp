// Finds the matrix product in a sum of products.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

// The same values as builder.reduce(SX_SUM, x, shape), by SX_MATMUL if x is a product of two
// broadcasts that is large enough to gain from it.
Id sum_or_product(Builder& builder, Id x, const Shape& shape);

}  // namespace sx::ir
