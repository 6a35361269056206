#include "core/ir/contraction.hpp"

#include <optional>

#include "core/ir/axes.hpp"
#include "core/ir/canonical.hpp"

namespace sx::ir {
namespace {

constexpr int64_t least_side = 8;

Shape in_turn(std::initializer_list<Shape> groups) {
  Shape all;
  for (const Shape& group : groups) all.insert(all.end(), group.begin(), group.end());
  return all;
}

std::optional<Id> as_product(Builder& builder, Id x, const Shape& shape) {
  const sx_node& node = builder.node(x);
  if (node.op == SX_TRANSPOSE) {
    const Shape axes = axis_attributes(node);
    const auto inner = as_product(builder, node.operands[0], picked(shape, inverse(axes)));
    return inner ? std::optional(builder.transpose(*inner, axes)) : inner;
  }
  if (node.op != SX_MUL || !is_float(node.type.dtype)) return {};

  const Id a = without_broadcast(builder, node.operands[0]);
  const Id b = without_broadcast(builder, node.operands[1]);
  const Shape sizes = Type(node.type).shape();
  Shape batch, rows, columns, inner;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const bool in_a = builder.type(a).dims[axis] == sizes[axis];
    const bool in_b = builder.type(b).dims[axis] == sizes[axis];
    const bool is_summed = shape[axis] != sizes[axis];
    if (is_summed ? !(in_a && in_b) : !(in_a || in_b)) return {};
    (is_summed ? inner : in_a && in_b ? batch : in_a ? rows : columns).push_back(axis);
  }
  const auto count = [&](const Shape& axes) { return product(picked(sizes, axes)); };
  if (std::min({count(rows), count(columns), count(inner)}) < least_side) return {};

  const auto matrices = [&](Id operand, const Shape& down, const Shape& across, const Shape& unit) {
    return builder.reshape(builder.transpose(operand, in_turn({batch, down, across, unit})),
                           {count(batch), count(down), count(across)});
  };
  const Id left = matrices(a, rows, inner, columns), right = matrices(b, inner, columns, rows);
  const Shape order = in_turn({batch, rows, columns, inner});
  return builder.transpose(builder.reshape(builder.matmul(left, right), picked(shape, order)),
                           inverse(order));
}

}  // namespace

Id sum_or_product(Builder& builder, Id x, const Shape& shape) {
  const auto found = as_product(builder, x, shape);
  return found ? *found : builder.reduce(SX_SUM, x, shape);
}

}  // namespace sx::ir
