#include "backends/interp/plan.hpp"

#include <numeric>

#include "backends/interp/tensor.hpp"

namespace sx::interp {
namespace {

int64_t bytes_of(const sx_node& node) {
  return node.subgraph_count == 0 ? Type(node.type).count() * int64_t{sizeof(Element)} : 0;
}

int64_t turns_of(const sx_node& node) { return node.op == SX_LOOP ? node.attributes[0] : 1; }

// The stacks that a loop fills as it runs.
int64_t stacked_bytes(const sx_node& node) {
  if (node.op != SX_LOOP) return 0;
  const sx_graph& body = *node.subgraphs[0];
  int64_t bytes = 0;
  for (const Id each : outputs(body).subspan(node.attributes[1])) {
    bytes += turns_of(node) * bytes_of(node_at(body, each));
  }
  return bytes;
}

// Inputs count, since the interpreter works on wide copies of them.
int64_t peak_bytes(const sx_graph& graph) {
  const auto expired = expiries(graph);
  int64_t held = 0;
  for (Id id = 0; id < graph.input_count; ++id) held += bytes_of(node_at(graph, id));
  int64_t peak = held;
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    if (node.op != SX_INPUT) held += bytes_of(node);
    const int64_t inside = node.subgraph_count == 0 ? 0 : peak_bytes(*node.subgraphs[0]);
    peak = std::max(peak, held + inside + stacked_bytes(node));
    for (const Id gone : expired[id]) held -= bytes_of(node_at(graph, gone));
  }
  return peak;
}

double flops_of(const sx_graph& graph, const sx_node& node) {
  if (node.operand_count == 0 || is_view(node.op) || node.op == SX_GATHER) return 0;
  const Type last = type_at(graph, operands(node).back());
  if (node.op != SX_MATMUL) return double(last.count());
  return 2 * double(Type(node.type).count()) * double(last.dims[last.rank - 2]);
}

void report_kernels(const sx_graph& graph, int64_t calls, const Timings& timings,
                    const sx_plan_visitor& visitor) {
  for (Id id = graph.input_count; id < graph.node_count; ++id) {
    const sx_node* node = &node_at(graph, id);
    if (node->op == SX_RESULT) continue;
    if (node->subgraph_count != 0) {
      report_kernels(*node->subgraphs[0], calls * turns_of(*node), timings, visitor);
      continue;
    }
    const std::string summary = std::string(name_of(node->op)) + " " + to_string(node->type);
    int64_t bytes = bytes_of(*node);
    for (const Id operand : operands(*node)) bytes += bytes_of(node_at(graph, operand));
    const sx_kernel_info kernel{.size = sizeof kernel,
                                .node_count = 1,
                                .nodes = &node,
                                .summary = summary.c_str(),
                                .code = "",
                                .calls = calls,
                                .flops = flops_of(graph, *node),
                                .bytes = double(bytes),
                                .seconds = timings.contains(node) ? timings.at(node) : 0};
    visitor.kernel(visitor.context, &kernel);
  }
}

}  // namespace

std::vector<std::vector<Id>> expiries(const sx_graph& graph) {
  std::vector<Id> last_use(graph.node_count);
  std::iota(last_use.begin(), last_use.end(), 0);
  for (Id id = 0; id < graph.node_count; ++id) {
    for (const Id operand : operands(node_at(graph, id))) last_use[operand] = id;
  }
  for (const Id output : outputs(graph)) last_use[output] = graph.node_count;
  std::vector<std::vector<Id>> expired(graph.node_count + 1);
  for (Id id = 0; id < graph.node_count; ++id) expired[last_use[id]].push_back(id);
  return expired;
}

void report_plan(const sx_graph& graph, const Timings& timings, const sx_plan_visitor& visitor) {
  visitor.memory(visitor.context, peak_bytes(graph));
  report_kernels(graph, 1, timings, visitor);
}

}  // namespace sx::interp
