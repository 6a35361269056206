#include "core/ir/turn_sums.hpp"

#include "core/ir/axes.hpp"
#include "core/ir/canonical.hpp"

namespace sx::ir {

std::optional<Id> TurnSums::defer(Id term) {
  const sx_node& node = builder_.node(term);
  const OriginScope scope(builder_, node.origin);
  if (is_view(node.op) || node.op == SX_CAST) {
    const auto inner = defer(node.operands[0]);
    return inner ? std::optional(builder_.copy(node, {*inner})) : inner;
  }
  if (node.op == SX_SCATTER_ADD && is_uniform(builder_, node.operands[0], 0) &&
      node.operands[1] == forward_turn_ && node.type.dims[0] == loop_.turns) {
    return builder_.flip(stack_of(node.operands[2]), 0);
  }
  if (node.op != SX_MATMUL || node.type.rank != 2) return {};
  const int64_t m = node.type.dims[0], n = node.type.dims[1];
  if (builder_.type(node.operands[0]).dims[1] * (m + n) > m * n) return {};
  return builder_.matmul(side_by_side(node.operands[0], 1), side_by_side(node.operands[1], 0));
}

Id TurnSums::stack_of(Id value) {
  const auto number = size_t(std::ranges::find(loop_.each, value) - loop_.each.begin());
  if (number == loop_.each.size()) {
    const Shape shape = prefixed(loop_.turns, builder_.type(value).shape());
    loop_.each.push_back(value);
    stand_ins_.push_back(builder_.input({builder_.type(value).dtype, shape}));
  }
  return stand_ins_[number];
}

// Every turn's matrix, joined along `axis`.
Id TurnSums::side_by_side(Id matrix, int axis) {
  const sx_node& node = builder_.node(matrix);
  if (node.op == SX_TRANSPOSE) {
    return builder_.transpose(side_by_side(node.operands[0], 1 - axis), {1, 0});
  }
  Shape shape = Type(node.type).shape();
  shape[axis] *= loop_.turns;
  const Id stack = stack_of(matrix);
  return builder_.reshape(axis == 0 ? stack : builder_.transpose(stack, {1, 0, 2}), shape);
}

}  // namespace sx::ir
