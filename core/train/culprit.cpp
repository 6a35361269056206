#include "core/train/culprit.hpp"

#include <cmath>
#include <unordered_map>

#include "core/ir/builder.hpp"

namespace sx::train {
namespace {

using ir::Builder;
using ir::Ids;

bool can_leave_finite(sx_op op) {
  constexpr std::array ops{SX_CAST, SX_EXP, SX_LOG,    SX_SQRT,   SX_ADD,
                           SX_SUB,  SX_MUL, SX_DIV,    SX_POW,    SX_SIN,
                           SX_COS,  SX_SUM, SX_CUMSUM, SX_MATMUL, SX_SCATTER_ADD};
  return std::ranges::find(ops, op) != ops.end();
}

Id compare_with_infinity(Builder& builder, sx_op comparison, Id x) {
  return builder.pointwise(
      comparison, {builder.pointwise(SX_ABS, {x}), builder.full(builder.type(x), INFINITY)});
}

Id is_finite(Builder& builder, Id x) { return compare_with_infinity(builder, SX_LESS, x); }
Id is_number(Builder& builder, Id x) { return compare_with_infinity(builder, SX_LESS_EQUAL, x); }

// An infinity that was written on purpose, as in a mask, may pass through pointwise work.
Id is_innocent(Builder& builder, sx_op op, Id x, const Ids& arguments) {
  Id innocent = is_finite(builder, x);
  if (!is_pointwise(op)) return innocent;
  for (const Id argument : arguments) {
    if (!is_float(builder.type(argument).dtype)) continue;
    const Id was_infinite = builder.pointwise(SX_NOT, {is_finite(builder, argument)});
    innocent = builder.pointwise(
        SX_OR, {innocent, builder.pointwise(SX_AND, {was_infinite, is_number(builder, x)})});
  }
  return innocent;
}

Ids composite(Builder& builder, const sx_node& node, const Ids& arguments) {
  Ids results = builder.composite(node.name, ir::share(*node.subgraphs[0]), nullptr, arguments);
  for (Id& result : results) {
    if (!is_float(builder.type(result).dtype)) continue;
    // Those after the first serve its gradient, and may be infinite where all is masked.
    const Id ok =
        &result == results.data() ? is_finite(builder, result) : is_number(builder, result);
    result = builder.check(result, ok, std::string(culprit_message));
  }
  return results;
}

}  // namespace

ir::Graph with_finite_checks(const sx_graph& graph) {
  Builder builder;
  Ids values(graph.node_count);
  std::unordered_map<Id, Ids> results;
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    const ir::OriginScope scope(builder, node.origin);
    const Ids arguments = ir::renumber(operands(node), values);
    if (node.op == SX_INPUT) {
      values[id] = builder.input(node.type);
    } else if (node.op == SX_RESULT) {
      values[id] = results.at(node.operands[0])[node.attributes[0]];
    } else if (node.op == SX_COMPOSITE) {
      results[id] = composite(builder, node, arguments);
    } else if (node.op == SX_LOOP) {
      const auto fixed = arguments.begin() + node.attributes[1];
      results[id] = builder.loop(node.attributes[0], with_finite_checks(*node.subgraphs[0]),
                                 {arguments.begin(), fixed}, {fixed, arguments.end()});
    } else {
      const Id x = values[id] = builder.copy(node, arguments);
      if (!is_float(node.type.dtype) || !can_leave_finite(node.op)) continue;
      values[id] = builder.check(x, is_innocent(builder, node.op, x, arguments),
                                 std::string(culprit_message));
    }
  }
  return builder.extract({values.begin(), values.begin() + graph.input_count},
                         ir::renumber(outputs(graph), values));
}

}  // namespace sx::train
