#include "plugins/cudnn/masks.hpp"

#include <cmath>
#include <optional>

namespace sx::cudnn {
namespace {

// Whole numbers up to this are exact in f32 and i32.
constexpr double most_exact = 1 << 24;
constexpr int most_depth = 12;

// A tensor of whole numbers: `start`, plus a step for each place along each axis.
struct Ramp {
  double start = 0;
  std::vector<double> steps;  // 0 along an axis of size 1
};

std::optional<Ramp> ramp_of(const sx_graph& graph, Id id, int depth);

Ramp combined(Ramp left, const Ramp& right, double sign) {
  left.start += sign * right.start;
  for (size_t axis = 0; axis < left.steps.size(); ++axis)
    left.steps[axis] += sign * right.steps[axis];
  return left;
}

// Only for a reshape that adds or removes axes of size 1.
std::optional<Ramp> reshaped(const Ramp& ramp, const Type& from, const Type& to) {
  Ramp result{ramp.start, std::vector<double>(to.rank)};
  int next = 0;
  for (int axis = 0; axis < to.rank; ++axis) {
    if (to.dims[axis] == 1) continue;
    while (from.dims[next] == 1) ++next;
    if (from.dims[next] != to.dims[axis]) return std::nullopt;
    result.steps[axis] = ramp.steps[next++];
  }
  return result;
}

std::optional<Ramp> follow(const sx_graph& graph, const sx_node& node, int depth) {
  const Type type = node.type;
  Ramp ramp{0, std::vector<double>(type.rank)};
  if (node.op == SX_IOTA) {
    const Shape strides = strides_of(type.shape());
    for (int axis = 0; axis < type.rank; ++axis)
      ramp.steps[axis] = type.dims[axis] > 1 ? double(strides[axis]) : 0;
    return ramp;
  }
  if (node.op == SX_CONSTANT && type.count() == 1) return Ramp{constant_at(node, 0), ramp.steps};
  if (!is_pointwise(node.op) && !is_view(node.op)) return std::nullopt;

  std::optional<Ramp> x = ramp_of(graph, node.operands[0], depth + 1);
  if (!x) return std::nullopt;
  switch (node.op) {
    case SX_CAST:
    case SX_BROADCAST: return x;
    case SX_NEG: return combined(ramp, *x, -1);
    case SX_RESHAPE: return reshaped(*x, type_at(graph, node.operands[0]), type);
    case SX_TRANSPOSE:
      for (int axis = 0; axis < type.rank; ++axis)
        ramp.steps[axis] = x->steps[node.attributes[axis]];
      return Ramp{x->start, ramp.steps};
    case SX_ADD:
    case SX_SUB: {
      const std::optional<Ramp> y = ramp_of(graph, node.operands[1], depth + 1);
      return y ? std::optional(combined(*x, *y, node.op == SX_ADD ? 1 : -1)) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

// Nothing where rounding or wrapping could bend it.
std::optional<Ramp> ramp_of(const sx_graph& graph, Id id, int depth) {
  const sx_node& node = node_at(graph, id);
  if (depth > most_depth || size_of(node.type.dtype) < size_of(SX_I32)) return std::nullopt;
  std::optional<Ramp> ramp = follow(graph, node, depth);
  if (!ramp || ramp->start != std::floor(ramp->start)) return std::nullopt;
  double reach = std::abs(ramp->start);
  for (int axis = 0; axis < node.type.rank; ++axis)
    reach += std::abs(ramp->steps[axis]) * double(node.type.dims[axis]);
  return reach < most_exact ? ramp : std::nullopt;
}

// A ramp that is at most 0 just where the mask is true.
std::optional<Ramp> excess_of(const sx_graph& graph, Id id, int depth) {
  const sx_node& node = node_at(graph, id);
  if (depth > most_depth) return std::nullopt;
  if (node.op == SX_LESS || node.op == SX_LESS_EQUAL) {
    const std::optional<Ramp> x = ramp_of(graph, node.operands[0], 0);
    const std::optional<Ramp> y = ramp_of(graph, node.operands[1], 0);
    if (!x || !y) return std::nullopt;
    Ramp excess = combined(*x, *y, -1);
    if (node.op == SX_LESS) ++excess.start;
    return excess;
  }
  if (node.op != SX_NOT && node.op != SX_BROADCAST && node.op != SX_RESHAPE) return std::nullopt;
  std::optional<Ramp> inner = excess_of(graph, node.operands[0], depth + 1);
  if (!inner || node.op == SX_BROADCAST) return inner;
  if (node.op == SX_NOT) return combined({1, std::vector<double>(node.type.rank)}, *inner, -1);
  return reshaped(*inner, type_at(graph, node.operands[0]), node.type);
}

}  // namespace

bool is_all_ones(const sx_graph& graph, Id id) {
  const sx_node* node = &node_at(graph, id);
  while (is_view(node->op) && node->op != SX_PAD) node = &node_at(graph, node->operands[0]);
  return node->op == SX_CONSTANT && node->attribute_count == 1 && constant_at(*node, 0) == 1;
}

bool is_causal(const sx_graph& graph, Id id) {
  const Type type = type_at(graph, id);
  const std::optional<Ramp> excess = excess_of(graph, id, 0);
  return excess && type.dims[2] == type.dims[3] && excess->start == 0 &&
         excess->steps == std::vector<double>{0, 0, -1, 1};
}

}  // namespace sx::cudnn
