#include "core/ir/precision.hpp"

#include <optional>
#include <unordered_map>

namespace sx::ir {
namespace {

using Types = std::vector<Type>;

// Casts beneath views, so that what is stored in bf16 is the tensor and not, say, its windows.
Id narrow(Builder& builder, Id x) {
  const sx_node& node = builder.node(x);
  if (node.type.dtype != SX_F32) return x;
  if (is_view(node.op)) {
    const OriginScope scope(builder, node.origin);
    const Id source = narrow(builder, node.operands[0]);
    sx_node view = node;
    view.type.dtype = SX_BF16;
    return builder.copy(view, {source});
  }
  const bool was_widened = node.op == SX_CAST && builder.type(node.operands[0]).dtype == SX_BF16;
  return was_widened ? node.operands[0] : builder.cast(x, SX_BF16);
}

// Whether narrowing would lose nothing.
bool is_widened(const Builder& builder, Id x) {
  while (is_view(builder.node(x).op)) x = builder.node(x).operands[0];
  return builder.node(x).op == SX_CAST &&
         builder.type(builder.node(x).operands[0]).dtype == SX_BF16;
}

// Whether each node is needed in f32, rather than only by products.
std::vector<bool> needed_wide(const sx_graph& graph) {
  std::vector<bool> needed(graph.node_count);
  for (const Id output : outputs(graph)) needed[output] = true;
  for (Id id = graph.node_count; id-- > 0;) {
    const sx_node& node = node_at(graph, id);
    if (node.op == SX_MATMUL || (is_view(node.op) && !needed[id])) continue;
    for (const Id operand : operands(node)) needed[operand] = true;
  }
  return needed;
}

Types types_of(const sx_graph& graph, std::span<const Id> ids) {
  Types types;
  for (const Id id : ids) types.push_back(type_at(graph, id));
  return types;
}

Graph rewritten(const sx_graph& graph, const Types& inputs, const std::optional<Types>& results);

// A gradient that is a composite's one result is narrowed inside it, where a claim can do that too.
Id narrow_output(Builder& builder, Id x) {
  if (builder.node(x).op != SX_RESULT || builder.type(x).dtype != SX_F32) return narrow(builder, x);
  const sx_node& parent = builder.node(builder.node(x).operands[0]);
  if (parent.op != SX_COMPOSITE || is_native(parent) || parent.subgraph_count > 1 ||
      parent.subgraphs[0]->output_count > 1)
    return narrow(builder, x);
  const OriginScope scope(builder, parent.origin);
  const Ids arguments(operands(parent).begin(), operands(parent).end());
  Types types;
  for (const Id argument : arguments) types.push_back(builder.type(argument));
  const Graph definition =
      rewritten(*parent.subgraphs[0], types, Types{{SX_BF16, builder.type(x).shape()}});
  return builder.composite(parent.name, definition, nullptr, arguments)[0];
}

// The graph from inputs of these types. Without `results`, those that can be bf16 are.
Graph rewritten(const sx_graph& graph, const Types& inputs, const std::optional<Types>& results) {
  Builder builder;
  Ids given;
  Ids widened;
  for (Id id = 0; id < graph.input_count; ++id) {
    given.push_back(builder.input(inputs[id]));
    widened.push_back(builder.cast(given.back(), type_at(graph, id).dtype));
  }
  Ids values = with_bf16_products(builder, builder.call(graph, widened));
  for (size_t i = 0; i < values.size(); ++i) {
    const bool is_narrow =
        results ? (*results)[i].dtype == SX_BF16 : is_widened(builder, values[i]);
    if (is_narrow) values[i] = narrow_output(builder, values[i]);
  }
  return builder.extract(given, values);
}

// Operands and results cross in bf16 where they can, since a back end may claim the node whole.
Ids composite(Builder& builder, const sx_node& node, Ids arguments) {
  if (is_native(node)) return builder.results(builder.copy(node, arguments));
  const sx_graph& original = *node.subgraphs[0];
  const std::vector<bool> needed = needed_wide(original);
  Types types;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!needed[i] || is_widened(builder, arguments[i]))
      arguments[i] = narrow(builder, arguments[i]);
    types.push_back(builder.type(arguments[i]));
  }
  const Graph definition = rewritten(original, types, {});
  Graph backward;
  if (node.subgraph_count > 1) {
    Types inputs = types;
    const Types results = types_of(*definition, outputs(*definition));
    inputs.insert(inputs.end(), results.begin(), results.end());
    inputs.push_back(results[0]);
    backward = rewritten(*node.subgraphs[1], inputs, types);
  }
  return builder.composite(node.name, definition, backward, arguments);
}

Ids loop(Builder& builder, const sx_node& node, const Ids& arguments) {
  const sx_graph& body = *node.subgraphs[0];
  Types inputs{type_at(body, 0)};
  for (const Id argument : arguments) inputs.push_back(builder.type(argument));
  return builder.loop_like(node, rewritten(body, inputs, types_of(body, outputs(body))), arguments);
}

}  // namespace

Ids with_bf16_products(Builder& builder, const Ids& outputs) {
  std::unordered_map<Id, Id> values;
  std::unordered_map<Id, Ids> results;
  for (const Id id : builder.ancestors(outputs)) {
    const sx_node& node = builder.node(id);
    const OriginScope scope(builder, node.origin);
    if (node.op == SX_RESULT) {
      values[id] = builder.cast(results.at(node.operands[0])[node.attributes[0]], node.type.dtype);
      continue;
    }
    const Ids arguments = renumber(operands(node), values);
    if (node.op == SX_COMPOSITE) {
      results[id] = composite(builder, node, arguments);
    } else if (node.op == SX_LOOP) {
      results[id] = loop(builder, node, arguments);
    } else if (node.op == SX_MATMUL) {
      const Id a = narrow(builder, arguments[0]);
      values[id] = builder.cast(builder.matmul(a, narrow(builder, arguments[1])), node.type.dtype);
    } else {
      values[id] =
          std::ranges::equal(arguments, operands(node)) ? id : builder.copy(node, arguments);
    }
  }
  return renumber(outputs, values);
}

}  // namespace sx::ir
