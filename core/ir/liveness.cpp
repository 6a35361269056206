#include "core/ir/liveness.hpp"

namespace sx::ir {

Liveness liveness(const sx_graph& graph, const Mask& wanted_outputs) {
  Liveness live{Mask(graph.node_count)};
  for (size_t i = 0; i < graph.output_count; ++i) {
    if (wanted_outputs[i]) live.nodes[graph.outputs[i]] = true;
  }
  for (Id id = graph.node_count; id-- > 0;) {
    if (!live.nodes[id]) continue;
    const sx_node& node = node_at(graph, id);
    if (node.op == SX_LOOP) {
      GraphUse& use = live.loops[id];
      use = loop_use(node, use.outputs);
      for (size_t i = 0; i < node.operand_count; ++i) {
        if (use.inputs[i + 1]) live.nodes[node.operands[i]] = true;
      }
      continue;
    }
    for (const Id operand : operands(node)) live.nodes[operand] = true;
    if (node.op == SX_RESULT && node_at(graph, node.operands[0]).op == SX_LOOP) {
      Mask& wanted = live.loops[node.operands[0]].outputs;
      wanted.resize(node_at(graph, node.operands[0]).subgraphs[0]->output_count);
      wanted[node.attributes[0]] = true;
    }
  }
  return live;
}

GraphUse loop_use(const sx_node& loop, Mask wanted_results) {
  const sx_graph& body = *loop.subgraphs[0];
  GraphUse use{std::move(wanted_results)};
  for (bool grew = true; grew;) {
    grew = false;
    use.inputs = liveness(body, use.outputs).nodes;
    for (int64_t i = 0; i < carried_count(loop); ++i) {
      grew |= use.inputs[i + 1] && !use.outputs[i];
      use.inputs[i + 1] = use.outputs[i] = use.inputs[i + 1] || use.outputs[i];
    }
  }
  use.inputs.resize(body.input_count);
  use.inputs[0] = true;  // the turn
  return use;
}

}  // namespace sx::ir
