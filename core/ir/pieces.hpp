// Sums tensors that each cover a part of a larger one, as the gradients of its slices do.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

// The sum of these SX_PADs. Neighbours are summed first, within their own bounds, so that the work
// does not grow as the number of pieces times the whole.
Id sum_of_padded(Builder& builder, const Ids& pads);

}  // namespace sx::ir
