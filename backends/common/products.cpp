#include "backends/common/products.hpp"

#include <numeric>
#include <utility>

#include "backends/common/reductions.hpp"

namespace sx::backend {
namespace {

// The axis along which neighbours are neighbours in memory.
int64_t innermost_axis(const Flow& flow, ValueId x) {
  const Value& value = flow[x];
  if (value.op == SX_TRANSPOSE) {
    const int64_t source = innermost_axis(flow, value.operands[0]);
    return std::ranges::find(value.attributes, source) - value.attributes.begin();
  }
  const bool keeps_axes = value.op == SX_CAST || value.op == SX_SLICE || value.op == SX_BROADCAST;
  return keeps_axes ? innermost_axis(flow, value.operands[0]) : value.type.rank - 1;
}

ValueId swap_last_axes(Flow& flow, ValueId x) {
  Type type = flow[x].type;
  Shape axes(type.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[type.rank - 2], axes[type.rank - 1]);
  std::swap(type.dims[type.rank - 2], type.dims[type.rank - 1]);
  return flow.add({SX_TRANSPOSE, type, {x}, axes, flow[x].node});
}

// A matrix that multiplies a single vector is used once, so it is read in place, in its own
// order.
ValueId vector_product(Flow& flow, const sx_node& node, ValueId matrix, ValueId vector, Shape to) {
  matrix = flow.widen(matrix);
  vector =
      flow.widen(swap_last_axes(flow, flow.copy(vector)));  // or it would be computed for every row
  if (innermost_axis(flow, matrix) == node.type.rank - 2) {
    matrix = swap_last_axes(flow, matrix);
    vector = swap_last_axes(flow, vector);
    std::swap(to[to.size() - 2], to.back());
  }
  const Type type = flow[matrix].type;
  const ValueId repeated = flow.add({SX_BROADCAST, type, {vector}, {}, &node});
  const ValueId sum = lower_reduction(
      flow, SX_SUM, flow.add({SX_MUL, type, {matrix, repeated}, {}, &node}), to, node);
  return flow.add({SX_RESHAPE, node.type, {flow.cast(sum, node.type.dtype)}, {}, &node});
}

ValueId slice_from_end(Flow& flow, ValueId x, int from_end, int64_t start, int64_t size) {
  Type type = flow[x].type;
  Shape starts(type.rank);
  starts[type.rank - from_end] = start;
  if (std::exchange(type.dims[type.rank - from_end], size) == size) return x;
  return flow.add({SX_SLICE, type, {x}, starts, flow[x].node});
}

// The product over `k` of the depth from `start`, in f32, as the sum of that many equal parts.
ValueId sum_of_products(Flow& flow, const sx_node& node, const ValueIds& arguments, int64_t start,
                        int64_t k, int64_t parts) {
  const ValueId a = slice_from_end(flow, arguments[0], 1, start, k);
  const ValueId b = slice_from_end(flow, arguments[1], 2, start, k);
  const sx_dtype dtype = node.type.dtype;
  const int64_t m = node.type.dims[node.type.rank - 2];
  const int64_t n = node.type.dims[node.type.rank - 1];
  const int64_t batches = flow.count(a) / (m * k);
  const ValueId a_cut =
      flow.add({SX_RESHAPE, {dtype, {batches, m, parts, k / parts}}, {a}, {}, &node});
  const ValueId left = flow.add(
      {SX_TRANSPOSE, {dtype, {batches, parts, m, k / parts}}, {a_cut}, {0, 2, 1, 3}, &node});
  const ValueId right =
      flow.add({SX_RESHAPE, {dtype, {batches, parts, k / parts, n}}, {b}, {}, &node});
  const ValueId products =
      flow.add({SX_MATMUL, {SX_F32, {batches, parts, m, n}}, {left, right}, {}, &node});
  return parts == 1 ? products : lower_reduction(flow, SX_SUM, products, {batches, 1, m, n}, node);
}

}  // namespace

// A deep product with a small result becomes a batch of shallower ones, to share among threads.
ValueId lower_product(Flow& flow, const sx_node& node, const ValueIds& arguments) {
  const Type a = flow[arguments[0]].type;
  const int64_t m = a.dims[a.rank - 2];
  const int64_t k = a.dims[a.rank - 1];
  const int64_t n = node.type.dims[a.rank - 1];
  if (m == 1)
    return vector_product(flow, node, arguments[1], arguments[0], Type(node.type).shape());
  if (n == 1)
    return vector_product(flow, node, arguments[0], arguments[1], Type(node.type).shape());
  const int64_t most = flow.target->depth_parts({a.count() / (m * k), m, 1, n, k});
  if (most == 1) return flow.add(node, arguments);
  int64_t parts = most;
  while (k % parts != 0) --parts;
  if (2 * parts < most || parts == 1) parts = most;
  const int64_t rest = k % parts;
  ValueId sum = sum_of_products(flow, node, arguments, 0, k - rest, parts);
  if (rest > 0) {
    const ValueId last = sum_of_products(flow, node, arguments, k - rest, rest, 1);
    sum = flow.add({SX_ADD, flow[sum].type, {sum, last}, {}, &node});
  }
  return flow.add({SX_RESHAPE, node.type, {flow.cast(sum, a.dtype)}, {}, &node});
}

std::map<Id, Type> choose_panels(const sx_node& loop, const Target& target) {
  constexpr int64_t least_turns = 4;
  constexpr int64_t most_rows = 256;  // with more, packing is a small cost
  if (loop.attributes[0] < least_turns) return {};
  const sx_graph& body = *loop.subgraphs[0];
  std::map<Id, Type> panels;
  for (auto id = Id(1 + loop.attributes[1]); id < body.input_count; ++id) {
    const Type matrix = type_at(body, id);
    if (matrix.dtype != SX_F32 || matrix.rank != 2 || matrix.dims[1] == 1) continue;
    if (const int64_t width = target.panel_width(matrix.dims[1]); width > 0)
      panels.emplace(id, Type(SX_F32, {divide_up(matrix.dims[1], width), matrix.dims[0], width}));
  }
  // Only a product reads panels, as its second operand.
  for (const Id output : outputs(body)) panels.erase(output);
  for (Id id = body.input_count; id < body.node_count; ++id) {
    const sx_node& user = node_at(body, id);
    const bool reads_panels =
        user.op == SX_MATMUL && user.type.dims[0] > 1 && user.type.dims[0] <= most_rows;
    for (const Id operand : operands(user).first(reads_panels ? 1 : operands(user).size()))
      panels.erase(operand);
  }
  return panels;
}

ValueId to_panels(Flow& flow, ValueId matrix, const Type& panels) {
  const int64_t count = panels.dims[0], depth = panels.dims[1], width = panels.dims[2];
  const sx_node* node = flow[matrix].node;
  const ValueId padded =
      flow.add({SX_PAD, {SX_F32, {depth, count * width}}, {matrix}, {0, 0}, node});
  return flow.add(
      {SX_TRANSPOSE, panels, {flow.reshape(padded, {depth, count, width})}, {1, 0, 2}, node});
}

ValueId from_panels(Flow& flow, ValueId panels, const Type& matrix) {
  const Shape shape = flow[panels].type.shape();
  const sx_node* node = flow[panels].node;
  const ValueId by_depth =
      flow.add({SX_TRANSPOSE, {SX_F32, {shape[1], shape[0], shape[2]}}, {panels}, {1, 0, 2}, node});
  const ValueId padded = flow.reshape(by_depth, {shape[1], shape[0] * shape[2]});
  return flow.add({.op = SX_SLICE,
                   .type = matrix,
                   .operands = {padded},
                   .attributes = {0, 0},
                   .node = node,
                   .has_panels = true});
}

}  // namespace sx::backend
