#include "core/ir/simplify.hpp"

#include "core/ir/canonical.hpp"
#include "core/ir/liveness.hpp"

namespace sx::ir {
namespace {

// Composites that shared a definition still do.
using Definitions = std::map<const sx_graph*, Graph>;

// Builds a graph again, from the `kept` inputs to the `kept` outputs.
class Rebuild {
 public:
  static Graph whole(const sx_graph& graph, Definitions& definitions) {
    const GraphUse all{Mask(graph.output_count, true), Mask(graph.input_count, true)};
    return Rebuild(graph, definitions).run(all);
  }

 private:
  Rebuild(const sx_graph& graph, Definitions& definitions)
      : graph_(graph), definitions_(definitions), copies_(graph.node_count) {}

  Graph run(const GraphUse& kept) {
    const Liveness live = liveness(graph_, kept.outputs);
    Ids inputs, results;
    for (Id id = 0; id < graph_.node_count; ++id) {
      const sx_node& node = node_at(graph_, id);
      const OriginScope scope(builder_, node.origin);
      if (node.op == SX_INPUT) {
        if (kept.inputs[id]) inputs.push_back(copies_[id] = builder_.input(node.type));
      } else if (!live.nodes[id]) {
        continue;
      } else if (node.op == SX_LOOP) {
        results_[id] = loop(node, live.loops.at(id));
      } else if (node.op == SX_COMPOSITE) {
        results_[id] = composite(node);
      } else {
        copies_[id] = primitive(node);
      }
    }
    for (size_t i = 0; i < graph_.output_count; ++i) {
      if (kept.outputs[i]) results.push_back(copies_[graph_.outputs[i]]);
    }
    return builder_.extract(inputs, results);
  }

  Id primitive(const sx_node& node) {
    if (node.op == SX_RESULT) return results_.at(node.operands[0])[node.attributes[0]];
    const Ids sources = renumber(operands(node), copies_);
    if (node.op == SX_IDENTITY || node.op == SX_STOP_GRADIENT) return sources[0];
    if (node.op == SX_ADD) {
      if (const auto sum = scatter_onto(sources[0], sources[1])) return *sum;
      if (const auto sum = scatter_onto(sources[1], sources[0])) return *sum;
    }
    return builder_.copy(node, sources);
  }

  // Spares an embedding's gradient a table of zeros, and a pass to add it.
  std::optional<Id> scatter_onto(Id table, Id addend) {
    const sx_node& scatter = builder_.node(addend);
    if (scatter.op != SX_SCATTER_ADD || !is_uniform(builder_, scatter.operands[0], 0)) return {};
    return builder_.copy(scatter, {table, scatter.operands[1], scatter.operands[2]});
  }

  Ids composite(const sx_node& node) {
    if (is_native(node))
      return builder_.results(builder_.copy(node, renumber(operands(node), copies_)));
    Graph& definition = definitions_[node.subgraphs[0]];
    if (!definition) definition = whole(*node.subgraphs[0], definitions_);
    return builder_.composite(node.name, definition, nullptr, renumber(operands(node), copies_));
  }

  Ids loop(const sx_node& node, const GraphUse& use) {
    Ids carried, fixed;
    for (int64_t i = 0; i < node.operand_count; ++i) {
      if (!use.inputs[i + 1]) continue;
      (i < carried_count(node) ? carried : fixed).push_back(copies_[node.operands[i]]);
    }
    const Graph body = Rebuild(*node.subgraphs[0], definitions_).run(use);
    const Ids remaining = builder_.loop(turn_count(node), body, carried, fixed);
    Ids results(use.outputs.size());
    for (size_t i = 0, next = 0; i < results.size(); ++i) {
      if (use.outputs[i]) results[i] = remaining[next++];
    }
    return results;
  }

  const sx_graph& graph_;
  Definitions& definitions_;
  Builder builder_;
  Ids copies_;
  std::map<Id, Ids> results_;
};

}  // namespace

Graph simplify(const sx_graph& graph) {
  Definitions definitions;
  return Rebuild::whole(graph, definitions);
}

}  // namespace sx::ir
