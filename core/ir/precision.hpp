// Mixed precision, as one rewrite that comes before differentiation.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

// The same values, but with every f32 matrix product taking bf16 operands and giving a bf16 result,
// in composites and loops too. All else stays f32, and nodes that no product reaches keep their
// ids.
Ids with_bf16_products(Builder& builder, const Ids& outputs);

}  // namespace sx::ir
