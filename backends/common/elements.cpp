#include "backends/common/elements.hpp"

namespace sx::backend {
namespace {

// Position i along an axis of a view is position i + shift along an axis of its operand.
struct ViewAxis {
  int64_t size, stride, shift = 0;
  int64_t unpadded_size = 0;  // if there is padding
};

ViewAxis view_axis(const Value& view, const Type& from, const Shape& strides, int axis) {
  const int64_t size = view.type.dims[axis];
  switch (view.op) {
    case SX_TRANSPOSE: return {size, strides[view.attributes[axis]]};
    case SX_BROADCAST: return {size, from.dims[axis] == size ? strides[axis] : 0};
    case SX_SLICE: return {size, strides[axis], view.attributes[axis]};
    case SX_PAD:
      return {size, strides[axis], -view.attributes[axis],
              from.dims[axis] == size ? 0 : from.dims[axis]};
    default:
      return view.attributes[0] == axis ? ViewAxis{size, -strides[axis], 1 - size}
                                        : ViewAxis{size, strides[axis]};
  }
}

// Innermost first. Axes that lie together in memory become one, which saves a division.
std::vector<ViewAxis> view_axes(const Value& view, const Type& from) {
  const Shape strides = strides_of(from.shape());
  std::vector<ViewAxis> axes;
  for (int axis = view.type.rank; axis-- > 0;) {
    const ViewAxis outer = view_axis(view, from, strides, axis);
    if (axes.empty() || axes.back().unpadded_size != 0 || outer.unpadded_size != 0 ||
        outer.stride != axes.back().stride * axes.back().size) {
      axes.push_back(outer);
    } else {
      axes.back().shift += outer.shift * axes.back().size;
      axes.back().size *= outer.size;
    }
  }
  return axes;
}

}  // namespace

ExprId Elements::at(ValueId id, const Index& index) {
  if (const auto given = givens_.find(id); given != givens_.end()) return given->second;
  if (fusion_.roots.is_root[id] && fusion_.group_of[id] != group_) {
    return pool_.load(flow_[id].type.dtype, argument(id), index);
  }
  if (const auto known = known_.find({id, index}); known != known_.end()) return known->second;
  return known_[{id, index}] = compute(id, index);
}

ExprId Elements::give(ValueId id) {
  const sx_dtype dtype = flow_[id].type.dtype;
  const ExprId given = pool_.given(dtype == SX_BF16 ? SX_F32 : dtype);
  // What is stored is rounded here too, so that every kernel sees the same value.
  givens_[id] =
      dtype == SX_BF16 && fusion_.is_stored[id] ? pool_.apply(SX_CAST, dtype, {given}) : given;
  return given;
}

int Elements::argument(ValueId id) {
  const auto number = size_t(std::ranges::find(arguments_, id) - arguments_.begin());
  if (number == arguments_.size()) arguments_.push_back(id);
  return int(number);
}

ExprId Elements::compute(ValueId id, const Index& index) {
  const Value& value = flow_[id];
  switch (value.op) {
    case SX_CONSTANT: return pool_.constant(value.type.dtype, value.attributes[0]);
    case SX_IOTA: return pool_.position(value.type.dtype, index);
    case SX_IDENTITY:
    case SX_RESHAPE: return at(value.operands[0], index);
    case SX_GATHER: return gather(value, index);
    default: return is_view(value.op) ? view(value, index) : pointwise(value, index);
  }
}

ExprId Elements::or_zero(ExprId is_within, ExprId element) {
  const sx_dtype dtype = pool_.exprs()[element].dtype;
  return pool_.apply(SX_SELECT, dtype, {is_within, element, pool_.constant(dtype, 0)});
}

ExprId Elements::view(const Value& value, Index index) {
  const std::vector<ViewAxis> axes = view_axes(value, flow_[value.operands[0]].type);
  Index source;
  std::vector<ExprId> conditions;
  for (const ViewAxis& along : axes) {
    Index position = index;
    if (&along != &axes.back()) {
      auto division = pool_.divide(index, along.size);
      index = std::move(division.quotient);
      position = std::move(division.remainder);
    }
    position.offset += along.shift;
    if (along.unpadded_size != 0 && !pool_.stays_below(position, along.unpadded_size)) {
      const auto bounded = pool_.bound(position, along.unpadded_size);
      position = bounded.index;
      conditions.push_back(bounded.is_within);
    }
    source = source + position * along.stride;
  }
  ExprId element = at(value.operands[0], source);
  for (const ExprId condition : conditions) element = or_zero(condition, element);
  return element;
}

ExprId Elements::gather(const Value& value, const Index& index) {
  const ValueId table = value.operands[0];
  const int64_t rows = flow_[table].type.dims[0];
  const int64_t width = flow_.count(table) / rows;
  const auto [which, column] = pool_.divide(index, width);
  const ExprId id = pool_.apply(SX_CAST, SX_I64, {at(value.operands[1], which)});
  const auto row = pool_.bound({0, {{id, 1}}}, rows);
  return or_zero(row.is_within, at(table, row.index * width + column));
}

ExprId Elements::pointwise(const Value& value, const Index& index) {
  // A product with one use is fused into its sum. Deciding that here, from the graph alone, gives
  // a value the same bits in every kernel that computes it.
  if (value.op == SX_ADD && value.type.dtype == SX_F32) {
    for (const int side : {1, 0}) {
      const ValueId term = value.operands[side];
      if (flow_[term].op != SX_MUL || fusion_.roots.is_root[term] || fusion_.roots.uses[term] != 1)
        continue;
      const ExprId a = at(flow_[term].operands[0], index);
      const ExprId b = at(flow_[term].operands[1], index);
      return pool_.multiply_add(a, b, at(value.operands[1 - side], index));
    }
  }
  std::vector<ExprId> operands;
  operands.reserve(value.operands.size());
  for (const ValueId operand : value.operands) operands.push_back(at(operand, index));
  return pool_.apply(value.op, value.type.dtype, operands);
}

}  // namespace sx::backend
