// Reverse-mode differentiation. It only adds nodes, so it nests.
#pragma once

#include <unordered_set>

#include "core/ir/builder.hpp"

namespace sx::ir {

// The gradient in each of `variables` (inputs, or made by Builder::variable) of the sum of
// outputs[i] * cotangents[i]; zeros where there is no dependence.
Ids differentiate(Builder& builder, const Ids& outputs, const Ids& cotangents,
                  const Ids& variables);

// The nodes with a path to `output` through floats and past no `stop-gradient`. Their gradients may
// still be zero.
std::unordered_set<Id> reached_by_gradient(const Builder& builder, Id output);

}  // namespace sx::ir
