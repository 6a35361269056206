#include "core/ir/canonical.hpp"

#include <sexpgpu/element.hpp>

#include "core/ir/axes.hpp"

namespace sx::ir {
namespace {

using Rewrite = std::optional<Id>;

// Uniform constants have one form: a single element, broadcast if need be.
std::optional<Element> uniform_element(const Builder& builder, Id id) {
  const sx_node& source = builder.node(without_broadcast(builder, id));
  if (source.op != SX_CONSTANT || source.attribute_count != 1) return {};
  return source.attributes[0];
}

Id uniform(Builder& builder, const Type& type, Element element) {
  const Type single(type.dtype, Shape(type.rank, 1));
  const Id scalar = is_float(type.dtype) ? builder.constant(single, {to_real(element)})
                                         : builder.integers(single, {element});
  return builder.broadcast(scalar, type.shape());
}

Rewrite constant(Builder& builder, const sx_node& node) {
  const auto elements = attributes(node);
  if (elements.size() == 1 || std::ranges::count(elements, elements[0]) < std::ssize(elements)) {
    return {};
  }
  return uniform(builder, node.type, elements[0]);
}

Rewrite fold(Builder& builder, const sx_node& node) {
  std::array<Element, 3> elements{};
  for (size_t i = 0; i < node.operand_count; ++i) {
    const auto element = uniform_element(builder, node.operands[i]);
    if (!element) return {};
    elements.at(i) = *element;
  }
  const sx_dtype from = builder.type(node.operands[0]).dtype;
  return uniform(builder, node.type, pointwise_element(node, from, elements));
}

// A layout chosen for one operation, such as channels last, then lasts until another is needed.
Rewrite compute_before_transpose(Builder& builder, const sx_node& node) {
  std::optional<Shape> axes;
  for (const Id operand : operands(node)) {
    const sx_node& source = builder.node(operand);
    if (source.op == SX_BROADCAST) continue;
    if (source.op != SX_TRANSPOSE) return {};
    const Shape own = axis_attributes(source);
    if (axes.value_or(own) != own) return {};
    axes = own;
  }
  if (!axes) return {};
  const Shape back = inverse(*axes);
  const Shape shape = picked(Type(node.type).shape(), back);
  Ids sources;
  for (const Id operand : operands(node)) {
    sources.push_back(
        builder.broadcast(builder.transpose(without_broadcast(builder, operand), back), shape));
  }
  return builder.transpose(builder.copy(node, sources), *axes);
}

Rewrite algebra(Builder& builder, const sx_node& node) {
  const Id x = operands(node).front(), y = operands(node).back();
  const auto is = [&](Id id, double value) { return is_uniform(builder, id, value); };
  const auto other_than = [&](double neutral) -> Rewrite {
    if (is(y, neutral)) return x;
    return is(x, neutral) ? Rewrite(y) : Rewrite();
  };
  switch (node.op) {
    case SX_CAST: return builder.type(x).dtype == node.type.dtype ? Rewrite(x) : Rewrite();
    case SX_NEG:
    case SX_NOT: return builder.node(x).op == node.op ? builder.node(x).operands[0] : Rewrite();
    case SX_ADD: return other_than(0);
    case SX_SUB: return is(y, 0) ? Rewrite(x) : Rewrite();
    case SX_MUL: return other_than(1);
    case SX_DIV: return is(y, 1) ? Rewrite(x) : Rewrite();
    case SX_POW:
      if (is(y, 2)) return builder.pointwise(SX_MUL, {x, x});
      return is(y, 1) ? Rewrite(x) : Rewrite();
    case SX_AND: return is(x, 0) || is(y, 0) ? builder.full(node.type, 0) : other_than(1);
    case SX_OR: return is(x, 1) || is(y, 1) ? builder.full(node.type, 1) : other_than(0);
    case SX_SELECT:
      if (is(x, 1)) return node.operands[1];
      return is(x, 0) || node.operands[1] == y ? Rewrite(y) : Rewrite();
    default: return {};
  }
}

Rewrite compute_before_broadcast(Builder& builder, const sx_node& node) {
  Ids sources;
  Shape common(node.type.rank, 1);
  for (const Id operand : operands(node)) {
    sources.push_back(without_broadcast(builder, operand));
    const Type source = builder.type(sources.back());
    for (int axis = 0; axis < source.rank; ++axis) {
      common[axis] = std::max(common[axis], source.dims[axis]);
    }
  }
  const Shape shape = Type(node.type).shape();
  if (common == shape) return {};
  for (Id& source : sources) source = builder.broadcast(source, common);
  return builder.broadcast(builder.copy(node, sources), shape);
}

Rewrite pointwise(Builder& builder, const sx_node& node) {
  if (const auto folded = fold(builder, node)) return folded;
  if (const auto simpler = algebra(builder, node)) return simpler;
  if (const auto transposed = compute_before_transpose(builder, node)) return transposed;
  return compute_before_broadcast(builder, node);
}

bool moves_nothing(const sx_node& view, const Type& from) {
  if (view.op == SX_TRANSPOSE) return std::ranges::is_sorted(attributes(view));
  if (view.op == SX_FLIP) return from.dims[view.attributes[0]] == 1;
  return from == Type(view.type);
}

// Two views of one kind.
Rewrite merge(Builder& builder, const sx_node& outer, const sx_node& inner) {
  const Id x = inner.operands[0];
  const Shape shape = Type(outer.type).shape();
  Shape merged = axis_attributes(outer);
  switch (outer.op) {
    case SX_RESHAPE: return builder.reshape(x, shape);
    case SX_BROADCAST: return builder.broadcast(x, shape);
    case SX_TRANSPOSE:
      for (int64_t& axis : merged) axis = inner.attributes[axis];
      return builder.transpose(x, merged);
    case SX_SLICE:
      for (size_t axis = 0; axis < merged.size(); ++axis) merged[axis] += inner.attributes[axis];
      return builder.slice(x, merged, shape);
    case SX_FLIP: return merged[0] == inner.attributes[0] ? Rewrite(x) : Rewrite();
    default: return {};
  }
}

Rewrite view(Builder& builder, const sx_node& node) {
  const Id x = node.operands[0];
  const Type type = node.type;
  if (moves_nothing(node, builder.type(x))) return x;
  if (node.op == SX_PAD) return is_uniform(builder, x, 0) ? builder.full(type, 0) : Rewrite();
  if (node.op != SX_BROADCAST) {
    if (const auto element = uniform_element(builder, x)) return uniform(builder, type, *element);
    const Id source = without_broadcast(builder, x);
    if (source != x && builder.type(source).count() == 1) {
      return builder.broadcast(builder.reshape(source, {}), type.shape());
    }
  }
  return builder.node(x).op == node.op ? merge(builder, node, builder.node(x)) : Rewrite();
}

// A reduction of a broadcast reads each element once, and a sum then scales by the repeats.
Rewrite reduction(Builder& builder, const sx_node& node) {
  const Id x = node.operands[0], source = without_broadcast(builder, x);
  const Type from = builder.type(x), to = node.type;
  if (from == to) return x;
  if (source == x || to.dtype == SX_BF16) return {};  // bf16 cannot hold the number of repeats

  Shape shape = builder.type(source).shape();
  int64_t repeats = 1;
  for (int axis = 0; axis < to.rank; ++axis) {
    if (to.dims[axis] != 1) continue;
    repeats *= from.dims[axis] / shape[axis];
    shape[axis] = 1;
  }
  Id reduced = builder.reduce(node.op, source, shape);
  if (node.op == SX_SUM) {
    const Id factor = builder.broadcast(builder.integers({to.dtype, {}}, {repeats}), shape);
    reduced = builder.pointwise(SX_MUL, {reduced, factor});
  }
  return builder.broadcast(reduced, to.shape());
}

}  // namespace

Id without_broadcast(const Builder& builder, Id id) {
  return builder.node(id).op == SX_BROADCAST ? builder.node(id).operands[0] : id;
}

bool is_uniform(const Builder& builder, Id id, double value) {
  const auto element = uniform_element(builder, id);
  return element && to_number(*element, builder.type(id).dtype) == value;
}

std::optional<Id> canonical_form(Builder& builder, const sx_node& node) {
  if (is_pointwise(node.op) && node.op != SX_IDENTITY) return pointwise(builder, node);
  if (is_view(node.op)) return view(builder, node);
  if (is_reduction(node.op)) return reduction(builder, node);
  if (node.op == SX_CONSTANT) return constant(builder, node);
  if (node.op == SX_CUMSUM && node.type.dims[node.attributes[0]] == 1) return node.operands[0];
  if (node.op == SX_CHECK && is_uniform(builder, node.operands[1], 1)) return node.operands[0];
  return {};
}

}  // namespace sx::ir
