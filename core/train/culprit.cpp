#include "core/train/culprit.hpp"

#include <fmt/core.h>

#include <cmath>
#include <unordered_map>

#include "core/experiment/traced.hpp"
#include "core/ir/term.hpp"

namespace sx::train {
namespace {

using ir::Builder;
using ir::Ids;
using ir::Term;

bool can_leave_finite(sx_op op) {
  constexpr std::array ops{SX_CAST, SX_EXP,    SX_LOG,    SX_SQRT,       SX_ADD, SX_SUB,
                           SX_MUL,  SX_DIV,    SX_MOD,    SX_POW,        SX_SIN, SX_COS,
                           SX_SUM,  SX_CUMSUM, SX_MATMUL, SX_SCATTER_ADD};
  return std::ranges::find(ops, op) != ops.end();
}

Term is_number(Term x) { return apply(SX_LESS_EQUAL, apply(SX_ABS, x), x.filled(INFINITY)); }

// An infinity that was written on purpose, as in a mask, may pass through pointwise work.
Id is_innocent(sx_op op, Term x, const Ids& arguments) {
  Id innocent = is_finite(x);
  if (!is_pointwise(op)) return innocent;
  for (const Id id : arguments) {
    const Term argument{x.builder, id};
    if (!is_float(argument.type().dtype)) continue;
    const Term was_infinite = apply(SX_NOT, is_finite(argument));
    innocent = apply(SX_OR, {x.builder, innocent}, apply(SX_AND, was_infinite, is_number(x)));
  }
  return innocent;
}

Ids composite(Builder& builder, const sx_node& node, const Ids& arguments) {
  Ids results = builder.results(builder.copy(node, arguments));
  for (Id& result : results) {
    const Term x{builder, result};
    if (!is_float(x.type().dtype)) continue;
    // Those after the first serve its gradient, and may be infinite where all is masked.
    const Id ok = &result == results.data() ? is_finite(x) : is_number(x);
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
      results[id] = builder.loop_like(node, with_finite_checks(*node.subgraphs[0]), arguments);
    } else {
      const Id x = values[id] = builder.copy(node, arguments);
      if (!is_float(node.type.dtype) || !can_leave_finite(node.op)) continue;
      values[id] = builder.check(x, is_innocent(node.op, {builder, x}, arguments),
                                 std::string(culprit_message));
    }
  }
  return builder.extract({values.begin(), values.begin() + graph.input_count},
                         ir::renumber(outputs(graph), values));
}

std::optional<Error> find_spoilt_weight(const experiment::Experiment& experiment,
                                        const weights::States& states, int64_t step) {
  const experiment::Traced& traced = experiment.traced();
  for (size_t i = 0; i < traced.parameters.size(); ++i) {  // they are the first states
    const lang::Record* optimizer = traced.groups[traced.parameters[i].group].optimizer;
    if (optimizer == nullptr) continue;
    std::optional<float> spoilt;
    states.read(i, [&](std::string_view piece) {
      const std::span elements(reinterpret_cast<const float*>(piece.data()),
                               piece.size() / sizeof(float));
      const auto found = std::ranges::find_if_not(elements, [](float x) { return x < INFINITY; });
      if (!spoilt && found != elements.end()) spoilt = *found;
    });
    if (!spoilt) continue;
    return Error(fmt::format("after step {}, {} holds {}, so the weights are not saved", step,
                             states.list[i].name, std::isnan(*spoilt) ? "nan" : "inf"),
                 optimizer->origin);
  }
  return {};
}

}  // namespace sx::train
