#include "backends/common/reductions.hpp"

#include <utility>

namespace sx::backend {
namespace {

constexpr int64_t most_unrolled = 9;

// A short reduction is pointwise work on slices, which fuses with its neighbours.
ValueId unrolled(Flow& flow, sx_op op, ValueId x, const Shape& to, const sx_node& node) {
  const Type from = flow[x].type;
  const Type type(from.dtype, to);
  ValueId result = no_value;
  for (int64_t number = 0; number < from.count() / type.count(); ++number) {
    Shape starts(from.rank);
    int64_t rest = number;
    for (int axis = from.rank; axis-- > 0;) {
      if (to[axis] == 1)
        starts[axis] = std::exchange(rest, rest / from.dims[axis]) % from.dims[axis];
    }
    const ValueId part = flow.add({SX_SLICE, type, {x}, starts, &node});
    result = number == 0
                 ? part
                 : flow.add({op == SX_SUM ? SX_ADD : SX_MAXIMUM, type, {result, part}, {}, &node});
  }
  return result;
}

}  // namespace

// Moves the reduced axes together, to the end at which the innermost axis stays innermost.
ValueId lower_reduction(Flow& flow, sx_op op, ValueId x, const Shape& to, const sx_node& node) {
  const Type from = flow[x].type;
  Shape kept;
  Shape reduced;
  for (int axis = 0; axis < from.rank; ++axis) {
    if (from.dims[axis] > 1) (to[axis] > 1 ? kept : reduced).push_back(axis);
  }
  if (from.count() <= product(to) * most_unrolled) return unrolled(flow, op, x, to, node);
  const Fold fold = kept.empty()                   ? Fold::total
                    : reduced.back() > kept.back() ? Fold::each_row
                                                   : Fold::each_column;
  Shape axes = fold == Fold::each_row ? kept : reduced;
  const Shape& inner = fold == Fold::each_row ? reduced : kept;
  axes.insert(axes.end(), inner.begin(), inner.end());
  if (!std::ranges::is_sorted(axes)) {
    Shape shape;
    for (const int64_t axis : axes) shape.push_back(from.dims[axis]);
    x = flow.add({SX_TRANSPOSE, {from.dtype, shape}, {x}, axes, &node});
  }
  return flow.add({op, {from.dtype, to}, {x}, {}, &node, fold});
}

}  // namespace sx::backend
