// Integer tensors whose elements are a linear function of their position, and the views that take
// the place of a gather by one.
#pragma once

#include <optional>

#include "core/ir/builder.hpp"

namespace sx::ir {

// The element at a position is `offset` plus the sum over the axes of step times position.
struct Affine {
  Shape shape;
  Shape steps;  // 0 where the size is 1
  int64_t offset = 0;

  int64_t least() const;
  int64_t greatest() const;
};

std::optional<Affine> affine_form(const Builder& builder, Id id);

// The same values as builder.gather(table, ids), as views of the table if `ids` is affine.
Id gather_or_view(Builder& builder, Id table, Id ids);

}  // namespace sx::ir
