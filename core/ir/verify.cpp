#include "core/ir/verify.hpp"

#include "core/ir/builder.hpp"
#include "core/ir/shape_rules.hpp"

namespace sx::ir {
namespace {

[[noreturn]] void reject(Id id, const std::string& reason) {
  throw std::logic_error("invalid graph at node " + std::to_string(id) + ": " + reason);
}

void verify_node(const sx_graph& graph, Id id) {
  const sx_node& node = node_at(graph, id);
  if ((node.op == SX_INPUT) != (id < graph.input_count)) {
    reject(id, "the declared inputs must come first, and be the only ones");
  }
  std::vector<const sx_node*> sources;
  for (const Id operand : operands(node)) {
    if (operand >= id) reject(id, "an operand comes after its user");
    sources.push_back(&node_at(graph, operand));
  }
  try {
    const Type type = infer_type(node, sources);
    if (type != Type(node.type)) reject(id, "its type should be " + to_string(type));
  } catch (const ShapeError& error) {
    reject(id, error.what());
  }
  if (node.op == SX_INPUT && node.attributes[0] != id) reject(id, "the input is misnumbered");
}

}  // namespace

void verify(const sx_graph& graph) {
  for (Id id = 0; id < graph.node_count; ++id) verify_node(graph, id);
  for (const Id id : outputs(graph)) {
    if (id >= graph.node_count || node_at(graph, id).subgraph_count != 0) {
      reject(id, "an output must be a tensor");
    }
  }
}

}  // namespace sx::ir
