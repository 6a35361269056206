// Turns a computation for one index into the same computation for all of them at once.
#pragma once

#include "core/ir/builder.hpp"

namespace sx::ir {

// Each of `outputs` for `index`, an integer scalar input, from 0 to count - 1, along a new first
// axis. A gather at affine positions becomes views, and a check of them is decided here.
Ids vectorize(Builder& builder, Id index, int64_t count, const Ids& outputs);

}  // namespace sx::ir
