#include "backends/common/flow.hpp"

#include <numeric>
#include <set>
#include <utility>

namespace sx::backend {
namespace {

using ValueIds = std::vector<ValueId>;

constexpr int64_t most_unrolled = 9;

class Lowering {
 public:
  // The first `replacing` outputs replace the inputs from `first_replaced` on, and the others are
  // stacked over `turns`.
  static Flow run(const sx_graph& graph, const sx_program& program, const Target& target,
                  int replacing, int first_replaced, int64_t turns = 1) {
    Lowering lowering(program, target);
    ValueIds inputs;
    for (Id id = 0; id < graph.input_count; ++id)
      inputs.push_back(lowering.add(node_at(graph, id), {}));
    int number = 0;
    for (const ValueId value : lowering.inline_graph(graph, inputs)) {
      if (number < replacing || turns == 1) {
        lowering.add_output(value, number < replacing ? first_replaced + number : no_value);
      } else {
        lowering.flow_.outputs.push_back({lowering.copy(value)});
        lowering.flow_.values.back().stacked = turns;
      }
      ++number;
    }
    return std::move(lowering.flow_);
  }

 private:
  Lowering(const sx_program& program, const Target& target) : program_(program), target_(target) {
    flow_.target = &target;
  }

  ValueId add(Value value) {
    flow_.values.push_back(std::move(value));
    return ValueId(flow_.values.size()) - 1;
  }

  ValueId add(const sx_node& node, ValueIds operands) {
    const auto numbers = attributes(node);
    return add({node.op, node.type, std::move(operands), {numbers.begin(), numbers.end()}, &node});
  }

  ValueId copy(ValueId x) { return add({SX_IDENTITY, flow_[x].type, {x}, {}, flow_[x].node}); }

  ValueId cast(ValueId x, sx_dtype dtype) {
    if (flow_[x].type.dtype == dtype) return x;
    return add({SX_CAST, {dtype, flow_[x].type.shape()}, {x}, {}, flow_[x].node});
  }

  // Folds wait in memory between steps, so they need a dtype that is the same there as in
  // registers.
  ValueId widen(ValueId x) {
    const sx_dtype dtype = flow_[x].type.dtype;
    return cast(x, dtype == SX_BF16 ? SX_F32 : dtype == SX_BOOL ? SX_U8 : dtype);
  }

  ValueId without_reshapes(ValueId x) const {
    while (flow_[x].op == SX_RESHAPE) x = flow_[x].operands[0];
    return x;
  }

  // A value with the elements of `x` that has a buffer.
  ValueId in_memory(ValueId x) {
    x = without_reshapes(x);
    return flow_[x].op == SX_INPUT || flow_[x].op == SX_RESULT ? x : copy(x);
  }

  void add_output(ValueId value, ValueId replaces) {
    value = without_reshapes(value);
    if (value == replaces) {
      flow_.outputs.push_back({no_value, replaces});
      return;
    }
    const sx_op op = flow_[value].op;
    const bool is_computed = op > SX_IOTA && !is_view(op);
    // A pack's kernel cannot be told to leave the state alone after a fault.
    const bool is_claimed_state =
        replaces != no_value && op == SX_RESULT && flow_[flow_[value].operands[0]].claim;
    if (!is_computed || is_claimed_state || !outputs_.insert(value).second) value = copy(value);
    flow_.outputs.push_back({value, replaces});
  }

  ValueIds inline_graph(const sx_graph& graph, const ValueIds& inputs) {
    std::vector<ValueIds> lowered(graph.node_count);
    for (Id id = 0; id < graph.node_count; ++id) {
      const sx_node& node = node_at(graph, id);
      if (id < graph.input_count) {
        lowered[id] = {inputs[id]};
      } else if (node.op == SX_RESULT) {
        lowered[id] = {lowered[node.operands[0]][node.attributes[0]]};
      } else {
        ValueIds arguments;
        for (const Id operand : operands(node)) arguments.push_back(lowered[operand][0]);
        lowered[id] = lower_node(graph, id, arguments);
      }
    }
    ValueIds results;
    for (const Id output : outputs(graph)) results.push_back(lowered[output][0]);
    return results;
  }

  ValueIds lower_node(const sx_graph& graph, Id id, const ValueIds& arguments) {
    const sx_node& node = node_at(graph, id);
    if (auto claimed = offer_to_packs(program_, graph, id, arguments, flow_)) return *claimed;
    switch (node.op) {
      case SX_IDENTITY:
      case SX_STOP_GRADIENT: return arguments;
      case SX_SUM:
      case SX_MAX:
        return {cast(reduction(node.op, widen(arguments[0]), Type(node.type).shape(), node),
                     node.type.dtype)};
      case SX_MATMUL: return {matmul(node, arguments)};
      case SX_SCATTER_ADD: return {cast(scatter(node, arguments), node.type.dtype)};
      case SX_CHECK: add(node, arguments); return {arguments[0]};
      case SX_COMPOSITE: return composite(graph, id, arguments);
      case SX_LOOP: return loop(node, arguments);
      default: return {add(node, arguments)};
    }
  }

  // Moves the reduced axes together, to the end at which the innermost axis stays innermost.
  ValueId reduction(sx_op op, ValueId x, const Shape& to, const sx_node& node) {
    const Type from = flow_[x].type;
    Shape kept;
    Shape reduced;
    for (int axis = 0; axis < from.rank; ++axis) {
      if (from.dims[axis] > 1) (to[axis] > 1 ? kept : reduced).push_back(axis);
    }
    if (from.count() <= product(to) * most_unrolled) return unrolled(op, x, to, node);
    const Fold fold = kept.empty()                   ? Fold::total
                      : reduced.back() > kept.back() ? Fold::each_row
                                                     : Fold::each_column;
    Shape axes = fold == Fold::each_row ? kept : reduced;
    const Shape& inner = fold == Fold::each_row ? reduced : kept;
    axes.insert(axes.end(), inner.begin(), inner.end());
    if (!std::ranges::is_sorted(axes)) {
      Shape shape;
      for (const int64_t axis : axes) shape.push_back(from.dims[axis]);
      x = add({SX_TRANSPOSE, {from.dtype, shape}, {x}, axes, &node});
    }
    return add({op, {from.dtype, to}, {x}, {}, &node, fold});
  }

  // A short reduction is pointwise work on slices, which fuses with its neighbours.
  ValueId unrolled(sx_op op, ValueId x, const Shape& to, const sx_node& node) {
    const Type from = flow_[x].type;
    const Type type(from.dtype, to);
    ValueId result = no_value;
    for (int64_t number = 0; number < from.count() / type.count(); ++number) {
      Shape starts(from.rank);
      int64_t rest = number;
      for (int axis = from.rank; axis-- > 0;) {
        if (to[axis] == 1)
          starts[axis] = std::exchange(rest, rest / from.dims[axis]) % from.dims[axis];
      }
      const ValueId part = add({SX_SLICE, type, {x}, starts, &node});
      result = number == 0
                   ? part
                   : add({op == SX_SUM ? SX_ADD : SX_MAXIMUM, type, {result, part}, {}, &node});
    }
    return result;
  }

  // The axis along which neighbours are neighbours in memory.
  int64_t innermost_axis(ValueId x) const {
    const Value& value = flow_[x];
    if (value.op == SX_TRANSPOSE) {
      const int64_t source = innermost_axis(value.operands[0]);
      return std::ranges::find(value.attributes, source) - value.attributes.begin();
    }
    const bool keeps_axes = value.op == SX_CAST || value.op == SX_SLICE || value.op == SX_BROADCAST;
    return keeps_axes ? innermost_axis(value.operands[0]) : value.type.rank - 1;
  }

  ValueId swap_last_axes(ValueId x) {
    Type type = flow_[x].type;
    Shape axes(type.rank);
    std::iota(axes.begin(), axes.end(), 0);
    std::swap(axes[type.rank - 2], axes[type.rank - 1]);
    std::swap(type.dims[type.rank - 2], type.dims[type.rank - 1]);
    return add({SX_TRANSPOSE, type, {x}, axes, flow_[x].node});
  }

  // A matrix that multiplies a single vector is used once, so it is read in place, in its own
  // order.
  ValueId vector_product(const sx_node& node, ValueId matrix, ValueId vector, Shape to) {
    matrix = widen(matrix);
    vector = widen(swap_last_axes(copy(vector)));  // or it would be computed for every row
    if (innermost_axis(matrix) == node.type.rank - 2) {
      matrix = swap_last_axes(matrix);
      vector = swap_last_axes(vector);
      std::swap(to[to.size() - 2], to.back());
    }
    const Type type = flow_[matrix].type;
    const ValueId repeated = add({SX_BROADCAST, type, {vector}, {}, &node});
    const ValueId sum =
        reduction(SX_SUM, add({SX_MUL, type, {matrix, repeated}, {}, &node}), to, node);
    return add({SX_RESHAPE, node.type, {cast(sum, node.type.dtype)}, {}, &node});
  }

  // A deep product with a small result becomes a batch of shallower ones, to share among threads.
  ValueId matmul(const sx_node& node, const ValueIds& arguments) {
    const Type a = flow_[arguments[0]].type;
    const int64_t m = a.dims[a.rank - 2];
    const int64_t k = a.dims[a.rank - 1];
    const int64_t n = node.type.dims[a.rank - 1];
    if (m == 1) return vector_product(node, arguments[1], arguments[0], Type(node.type).shape());
    if (n == 1) return vector_product(node, arguments[0], arguments[1], Type(node.type).shape());
    const int64_t most = target_.depth_parts({a.count() / (m * k), m, 1, n, k});
    if (most == 1) return add(node, arguments);
    int64_t parts = most;
    while (k % parts != 0) --parts;
    if (2 * parts < most || parts == 1) parts = most;
    const int64_t rest = k % parts;
    ValueId sum = sum_of_products(node, arguments, 0, k - rest, parts);
    if (rest > 0) {
      const ValueId last = sum_of_products(node, arguments, k - rest, rest, 1);
      sum = add({SX_ADD, flow_[sum].type, {sum, last}, {}, &node});
    }
    return add({SX_RESHAPE, node.type, {cast(sum, a.dtype)}, {}, &node});
  }

  ValueId slice_from_end(ValueId x, int from_end, int64_t start, int64_t size) {
    Type type = flow_[x].type;
    Shape starts(type.rank);
    starts[type.rank - from_end] = start;
    if (std::exchange(type.dims[type.rank - from_end], size) == size) return x;
    return add({SX_SLICE, type, {x}, starts, flow_[x].node});
  }

  // The product over `k` of the depth from `start`, in f32, as the sum of that many equal parts.
  ValueId sum_of_products(const sx_node& node, const ValueIds& arguments, int64_t start, int64_t k,
                          int64_t parts) {
    const ValueId a = slice_from_end(arguments[0], 1, start, k);
    const ValueId b = slice_from_end(arguments[1], 2, start, k);
    const sx_dtype dtype = node.type.dtype;
    const int64_t m = node.type.dims[node.type.rank - 2];
    const int64_t n = node.type.dims[node.type.rank - 1];
    const int64_t batches = flow_.count(a) / (m * k);
    const ValueId a_cut =
        add({SX_RESHAPE, {dtype, {batches, m, parts, k / parts}}, {a}, {}, &node});
    const ValueId left =
        add({SX_TRANSPOSE, {dtype, {batches, parts, m, k / parts}}, {a_cut}, {0, 2, 1, 3}, &node});
    const ValueId right =
        add({SX_RESHAPE, {dtype, {batches, parts, k / parts, n}}, {b}, {}, &node});
    const ValueId products =
        add({SX_MATMUL, {SX_F32, {batches, parts, m, n}}, {left, right}, {}, &node});
    return parts == 1 ? products : reduction(SX_SUM, products, {batches, 1, m, n}, node);
  }

  ValueId scatter(const sx_node& node, const ValueIds& arguments) {
    const ValueId table = copy(widen(arguments[0]));
    return add({node.op, flow_[table].type, {table, arguments[1], widen(arguments[2])}, {}, &node});
  }

  ValueIds with_results(ValueId parent, const std::vector<Type>& types) {
    ValueIds results;
    for (const Type& type : types) {
      results.push_back(
          add({SX_RESULT, type, {parent}, {int64_t(results.size())}, flow_[parent].node}));
    }
    return flow_.values[parent].results = results;
  }

  static std::vector<Type> output_types(const sx_graph& graph) {
    std::vector<Type> types;
    for (const Id output : outputs(graph)) types.push_back(type_at(graph, output));
    return types;
  }

  ValueIds composite(const sx_graph& graph, Id id, const ValueIds& arguments) {
    const sx_node& node = node_at(graph, id);
    const sx_graph& definition = *node.subgraphs[0];
    const bool is_attention = node.name == attention_name || node.name == attention_backward_name;
    if (!is_attention || !target_.claims_attention(graph, id))
      return inline_graph(definition, arguments);
    return with_results(add(node, arguments), output_types(definition));
  }

  ValueIds loop(const sx_node& node, ValueIds arguments) {
    const sx_graph& body = *node.subgraphs[0];
    const auto carried = size_t(node.attributes[1]);
    for (size_t i = 0; i < arguments.size(); ++i) {
      arguments[i] = i < carried ? copy(arguments[i]) : in_memory(arguments[i]);
    }
    std::vector<Type> types = output_types(body);
    for (size_t i = carried; i < types.size(); ++i) {
      Shape stacked = types[i].shape();
      stacked.insert(stacked.begin(), node.attributes[0]);
      types[i] = {types[i].dtype, stacked};
    }
    const ValueId id = add(node, arguments);
    flow_.values[id].body =
        std::make_shared<Flow>(run(body, program_, target_, int(carried), 1, node.attributes[0]));
    return with_results(id, types);
  }

  const sx_program& program_;
  const Target& target_;
  Flow flow_;
  std::set<ValueId> outputs_;
};

}  // namespace

ValueId Flow::home(ValueId id) const {
  const Value& value = values[id];
  if (value.op == SX_SCATTER_ADD) return value.operands[0];
  if (value.op != SX_RESULT) return id;
  const Value& parent = values[value.operands[0]];
  const bool is_carried = parent.op == SX_LOOP && value.attributes[0] < parent.attributes[1];
  return is_carried ? parent.operands[value.attributes[0]] : id;
}

Flow lower(const sx_program& program, const Target& target) {
  return Lowering::run(*program.graph, program, target, int(program.state_count), 0);
}

}  // namespace sx::backend
