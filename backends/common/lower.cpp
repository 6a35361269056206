#include "backends/common/lower.hpp"

#include <set>

#include "backends/common/products.hpp"
#include "backends/common/reductions.hpp"
#include "backends/common/turns.hpp"

namespace sx::backend {
namespace {

class Lowering {
 public:
  Lowering(const sx_program& program, const Target& target) : program_(program), target_(target) {
    flow_.target = &target;
  }

  Flow run() && {
    flow_.is_program = true;
    const sx_graph& graph = *program_.graph;
    ValueIds inputs;
    for (Id id = 0; id < graph.input_count; ++id)
      inputs.push_back(flow_.add(node_at(graph, id), {}));
    for (Id number = 0; const ValueId value : inline_graph(graph, inputs)) {
      add_output(value, number < program_.state_count ? ValueId(number) : no_value);
      ++number;
    }
    return std::move(flow_);
  }

 private:
  // `panels` has the types of those inputs that come packed.
  Flow run_body(const sx_node& loop, const std::map<Id, Type>& panels) && {
    const sx_graph& body = *loop.subgraphs[0];
    ValueIds inputs;
    for (Id id = 0; id < body.input_count; ++id) inputs.push_back(flow_.add(node_at(body, id), {}));
    for (const auto& [id, type] : panels) {
      flow_.values[id].type = type;
      inputs[id] = from_panels(flow_, inputs[id], type_at(body, id));
    }
    for (int number = 0; const ValueId value : inline_graph(body, inputs)) {
      if (++number <= loop.attributes[1]) {
        add_output(value, number);
      } else {
        add_stacked_output(value, loop.attributes[0]);
      }
    }
    return std::move(flow_);
  }

  // A body that carries nothing: each turn starts its sums from zero, and stacks them.
  Flow run_apart(const sx_node& loop) && {
    const sx_graph& body = *loop.subgraphs[0];
    const auto is_carried = [&](Id id) { return id >= 1 && id <= loop.attributes[1]; };
    ValueIds inputs(body.input_count);
    for (Id id = 0; id < body.input_count; ++id) {
      if (!is_carried(id)) inputs[id] = flow_.add(node_at(body, id), {});
    }
    for (Id id = 1; is_carried(id); ++id) {
      const Type type = type_at(body, id);
      const ValueId zero =
          flow_.add({SX_CONSTANT, {type.dtype, Shape(type.rank, 1)}, {}, {0}, &loop});
      inputs[id] = flow_.add({SX_BROADCAST, type, {zero}, {}, &loop});
    }
    for (const ValueId value : inline_graph(body, inputs))
      add_stacked_output(value, loop.attributes[0]);
    return std::move(flow_);
  }

  void add_stacked_output(ValueId value, int64_t turns) {
    flow_.outputs.push_back({flow_.copy(value)});
    flow_.values.back().stacked = turns;
  }

  ValueId without_reshapes(ValueId x) const {
    while (flow_[x].op == SX_RESHAPE) x = flow_[x].operands[0];
    return x;
  }

  // A value with the elements of `x` that has a buffer.
  ValueId in_memory(ValueId x) {
    x = without_reshapes(x);
    return flow_[x].op == SX_INPUT || flow_[x].op == SX_RESULT ? x : flow_.copy(x);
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
    if (!is_computed || is_claimed_state || !outputs_.insert(value).second)
      value = flow_.copy(value);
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
        return {flow_.cast(lower_reduction(flow_, node.op, flow_.widen(arguments[0]),
                                           Type(node.type).shape(), node),
                           node.type.dtype)};
      case SX_MATMUL: return {lower_product(flow_, node, arguments)};
      case SX_SCATTER_ADD: return {flow_.cast(scatter(node, arguments), node.type.dtype)};
      case SX_CHECK: flow_.add(node, arguments); return {arguments[0]};
      case SX_COMPOSITE: return composite(graph, id, arguments);
      case SX_LOOP: return runs_apart(node) ? loop_apart(node, arguments) : loop(node, arguments);
      default: return {flow_.add(node, arguments)};
    }
  }

  ValueId scatter(const sx_node& node, const ValueIds& arguments) {
    const ValueId table = flow_.copy(flow_.widen(arguments[0]));
    return flow_.add(
        {node.op, flow_[table].type, {table, arguments[1], flow_.widen(arguments[2])}, {}, &node});
  }

  ValueIds with_results(ValueId parent, const std::vector<Type>& types) {
    ValueIds results;
    for (const Type& type : types) {
      results.push_back(
          flow_.add({SX_RESULT, type, {parent}, {int64_t(results.size())}, flow_[parent].node}));
    }
    return flow_.values[parent].results = results;
  }

  static std::vector<Type> output_types(const sx_graph& graph) {
    std::vector<Type> types;
    for (const Id output : outputs(graph)) types.push_back(type_at(graph, output));
    return types;
  }

  // Of a loop's results, stacked from the `first` on.
  static std::vector<Type> stacked_types(const sx_node& loop, size_t first) {
    std::vector<Type> types = output_types(*loop.subgraphs[0]);
    for (size_t i = first; i < types.size(); ++i) {
      Shape stacked = types[i].shape();
      stacked.insert(stacked.begin(), loop.attributes[0]);
      types[i] = {types[i].dtype, stacked};
    }
    return types;
  }

  ValueIds composite(const sx_graph& graph, Id id, const ValueIds& arguments) {
    const sx_node& node = node_at(graph, id);
    const sx_graph& definition = *node.subgraphs[0];
    const bool is_attention = node.name == attention_name || node.name == attention_backward_name;
    if (!is_attention || !target_.claims_attention(graph, id))
      return inline_graph(definition, arguments);
    return with_results(flow_.add(node, arguments), output_types(definition));
  }

  ValueIds loop(const sx_node& node, ValueIds arguments) {
    const auto carried = size_t(node.attributes[1]);
    std::map<Id, Type> panels;
    if (program_.offer == nullptr) panels = choose_panels(node, target_);
    for (Id i = 0; i < arguments.size(); ++i) {
      if (const auto packed = panels.find(i + 1); packed != panels.end())
        arguments[i] = to_panels(flow_, arguments[i], packed->second);
      arguments[i] = i < carried ? flow_.copy(arguments[i]) : in_memory(arguments[i]);
    }
    const ValueId id = flow_.add(node, arguments);
    flow_.values[id].body =
        std::make_shared<Flow>(Lowering(program_, target_).run_body(node, panels));
    return with_results(id, stacked_types(node, carried));
  }

  // A pack's kernel may have threads of its own, or wait for other ranks.
  bool runs_apart(const sx_node& loop) const {
    return program_.offer == nullptr && has_small_independent_turns(loop, target_.unshared_work);
  }

  ValueIds loop_apart(const sx_node& node, const ValueIds& arguments) {
    const int64_t turns = node.attributes[0];
    const auto carried = size_t(node.attributes[1]);
    Value loop{SX_LOOP, node.type, {}, {turns, 0}, &node};
    for (size_t i = carried; i < arguments.size(); ++i)
      loop.operands.push_back(in_memory(arguments[i]));
    loop.body = std::make_shared<Flow>(Lowering(program_, target_).run_apart(node));
    loop.is_parallel = true;
    ValueIds results = with_results(flow_.add(std::move(loop)), stacked_types(node, 0));
    for (size_t i = 0; i < carried; ++i) {
      const Type type = flow_[arguments[i]].type;
      const ValueId parts = flow_.reshape(results[i], {turns, type.count()});
      const ValueId sum = lower_reduction(flow_, SX_SUM, parts, {1, type.count()}, node);
      results[i] =
          flow_.add({SX_ADD, type, {arguments[i], flow_.reshape(sum, type.shape())}, {}, &node});
    }
    return results;
  }

  const sx_program& program_;
  const Target& target_;
  Flow flow_;
  std::set<ValueId> outputs_;
};

}  // namespace

Flow lower(const sx_program& program, const Target& target) {
  return Lowering(program, target).run();
}

}  // namespace sx::backend
