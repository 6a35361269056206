#include "backends/common/turns.hpp"

namespace sx::backend {
namespace {

constexpr int64_t multiply_adds_per_element = 32;  // that take as long
constexpr int64_t most_turns = 4096;
constexpr int64_t most_stacked_bytes = 4 << 20;  // of all the turns' sums

bool is_small(const sx_graph& graph, int64_t most) {
  for (Id id = graph.input_count; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (node.subgraph_count > 0 && !is_small(*node.subgraphs[0], most)) return false;
    int64_t weight = 1;
    if (node.op == SX_MATMUL) {
      const int64_t depth = type_at(graph, node.operands[0]).shape().back();
      weight = std::max(weight, depth / multiply_adds_per_element);
    }
    if (Type(node.type).count() > most / weight) return false;
    const auto is_large = [&](Id operand) { return type_at(graph, operand).count() > most; };
    if (node.op != SX_GATHER && !is_view(node.op) && std::ranges::any_of(operands(node), is_large))
      return false;
  }
  return true;
}

// Whether output `number` is input `number + 1`, plus what does not depend on that.
bool only_adds(const sx_graph& body, const std::vector<std::vector<Id>>& users, Id number) {
  if (type_at(body, number + 1).dtype == SX_BF16 || type_at(body, number + 1).dtype == SX_BOOL)
    return false;
  Id id = number + 1;
  while (users[id].size() == 1 && users[id][0] < body.node_count) {
    const sx_node& user = node_at(body, users[id][0]);
    const bool is_table = user.op == SX_SCATTER_ADD && user.operands[0] == id;
    if (user.op != SX_ADD && user.op != SX_RESHAPE && !is_table) return false;
    id = users[id][0];
  }
  return users[id].size() == 1 && id == body.outputs[number];
}

}  // namespace

bool has_small_independent_turns(const sx_node& loop, int64_t most) {
  const sx_graph& body = *loop.subgraphs[0];
  const int64_t turns = loop.attributes[0];
  if (most == 0 || turns == 1 || turns > most_turns || !is_small(body, most)) return false;

  std::vector<std::vector<Id>> users(body.node_count);  // an output's is one past the last node
  for (Id id = 0; id < body.node_count; ++id) {
    for (const Id operand : operands(node_at(body, id))) users[operand].push_back(id);
  }
  for (const Id output : outputs(body)) users[output].push_back(body.node_count);

  int64_t bytes = 0;
  for (Id number = 0; number < loop.attributes[1]; ++number) {
    const Type type = type_at(body, number + 1);
    if (!only_adds(body, users, number) || type.rank == SX_MAX_RANK) return false;
    bytes += turns * type.bytes();
  }
  return bytes <= most_stacked_bytes;
}

}  // namespace sx::backend
