#include "core/sample/slicer.hpp"

#include "core/ir/axes.hpp"
#include "core/ir/dependents.hpp"

namespace sx::sample {
namespace {

// A reshape keeps an axis if it has one of that size with as many elements before it.
std::optional<int> axis_before_reshape(const Type& from, const Type& to, int axis) {
  const auto before = [](const Type& type, int end) { return product({type.dims, size_t(end)}); };
  for (int source = 0; source < from.rank; ++source) {
    if (from.dims[source] == to.dims[axis] && before(from, source) == before(to, axis)) {
      return source;
    }
  }
  return {};
}

}  // namespace

Slicer::Slicer(ir::Builder& builder, Id positions, Id output, const ir::Ids& sources)
    : builder_(builder), positions_(positions), varying_(sources.begin(), sources.end()) {
  for (const Id id : ir::dependents(builder, {output}, sources)) varying_.insert(id);
}

Id Slicer::rows(Id x, int axis) {
  if (const auto known = rows_.find({x, axis}); known != rows_.end()) return known->second;
  const Id computed = compute_rows(x, axis);
  return rows_[{x, axis}] = computed;
}

Id Slicer::compute_rows(Id x, int axis) {
  const sx_node& node = builder_.node(x);
  const ir::OriginScope scope(builder_, node.origin);
  ir::Ids arguments;
  for (const Id operand : operands(node)) {
    const std::optional<int> from = operand_axis(node, arguments.size(), axis);
    if (!from || (from == whole && varies(operand))) break;
    arguments.push_back(from == whole ? operand : rows(operand, *from));
  }
  if (!arguments.empty() && arguments.size() == node.operand_count) {
    return shortened(node, axis, arguments);
  }
  return varies(x) ? mixed_rows(node, axis) : pick(x, axis);
}

std::optional<int> Slicer::operand_axis(const sx_node& node, size_t operand, int axis) const {
  const Type from = builder_.type(node.operands[operand]);
  const auto same_if = [&](bool holds) { return holds ? std::optional(axis) : std::nullopt; };
  switch (node.op) {
    case SX_RESHAPE: return axis_before_reshape(from, node.type, axis);
    case SX_TRANSPOSE: return int(node.attributes[axis]);
    case SX_BROADCAST: return from.dims[axis] == 1 ? whole : axis;
    case SX_SLICE:
    case SX_PAD: return same_if(from.dims[axis] == node.type.dims[axis]);
    case SX_FLIP:
    case SX_CUMSUM: return same_if(node.attributes[0] != axis);
    case SX_MATMUL: return axis == from.rank - (operand == 0 ? 1 : 2) ? whole : axis;
    case SX_GATHER: {
      if (axis >= builder_.type(node.operands[1]).rank) return {};
      return operand == 0 ? whole : axis;
    }
    default: return same_if(is_pointwise(node.op) || is_reduction(node.op) || node.op == SX_CHECK);
  }
}

Id Slicer::pick(Id x, int axis) {
  return swap_first(builder_.gather(swap_first(x, axis), positions_), axis);
}

Id Slicer::shortened(const sx_node& node, int axis, const ir::Ids& operands) {
  sx_node shorter = node;
  shorter.type.dims[axis] = builder_.type(positions_).count();
  return builder_.copy(shorter, operands);
}

Id Slicer::swap_first(Id x, int axis) {
  return builder_.transpose(x, ir::swapping(builder_.type(x).rank, 0, axis));
}

}  // namespace sx::sample
