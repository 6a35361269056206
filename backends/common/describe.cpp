#include "backends/common/describe.hpp"

#include <fmt/format.h>

#include <sexpgpu/graph.hpp>

namespace sx::backend {
namespace {

using namespace axis;

std::string shape_text(std::initializer_list<int64_t> sizes) {
  Shape shape(sizes);
  std::erase(shape, 1);
  return to_string(shape);
}

std::string title(const Kernel& kernel) {
  const Extents& n = kernel.extents;
  if (const auto* sweep = std::get_if<Sweep>(&kernel.work)) {
    if (!sweep->product) return "sweep " + shape_text({n[batch], n[row], n[segment], n[column]});
    const std::string batches = n[batch] > 1 ? fmt::format("{} of ", n[batch]) : "";
    return fmt::format("matmul {}[{} {}] by [{} {}]", batches, n[row], n[depth], n[depth],
                       n[column]);
  }
  if (const auto* attention = std::get_if<Attention>(&kernel.work)) {
    return (attention->backward ? "attention-backward " : "attention ") +
           to_string(Shape{n[batch], n[row], n[segment], n[column]});
  }
  if (std::holds_alternative<Check>(kernel.work)) return "check " + shape_text({n[column]});
  if (std::holds_alternative<Scatter>(kernel.work))
    return "scatter-add " + shape_text({n[depth], n[column]});
  return "cumsum " + shape_text({n[row], n[depth], n[column]});
}

// The title, then each operation that was fused in, once.
std::string summary(const Kernel& kernel) {
  std::vector<std::string> words;
  const auto note = [&](const std::string& word) {
    if (std::ranges::find(words, word) == words.end()) words.push_back(word);
  };
  for (const Expr& expr : kernel.exprs) {
    if (expr.kind == Kind::multiply_add) note("fma");
    if (expr.kind == Kind::apply) note(std::string(name_of(expr.op)));
  }
  if (const auto* sweep = std::get_if<Sweep>(&kernel.work)) {
    for (const auto& pass : sweep->passes) {
      for (const RowFold& fold : pass) note(fmt::format("row-{}", name_of(fold.op)));
    }
    for (const BlockFold& fold : sweep->column_folds)
      note(fmt::format("column-{}", name_of(fold.op)));
    for (const BlockFold& fold : sweep->total_folds) note(std::string(name_of(fold.op)));
  }
  return fmt::format("{}{}{}", title(kernel), words.empty() ? "" : ": ", fmt::join(words, " "));
}

// Of matrix products only, and with no credit for what a mask lets attention skip.
double flops(const Kernel& kernel) {
  double products = 0;
  if (const auto* sweep = std::get_if<Sweep>(&kernel.work)) products = sweep->product ? 1 : 0;
  if (const auto* attention = std::get_if<Attention>(&kernel.work))
    products = attention->backward ? 5 : 2;
  for (const int64_t extent : kernel.extents) products *= double(extent);
  return 2 * products;
}

// Of the matrix products in a claimed node's definition.
double flops(const sx_graph& graph, const sx_node& node) {
  if (node.op == SX_MATMUL) {
    const Type a = type_at(graph, node.operands[0]);
    return 2 * double(Type(node.type).count()) * double(a.dims[a.rank - 1]);
  }
  if (node.subgraph_count == 0) return 0;
  const sx_graph& inner = *node.subgraphs[0];
  double sum = 0;
  for (Id id = 0; id < inner.node_count; ++id) sum += flops(inner, node_at(inner, id));
  return node.op == SX_LOOP ? sum * double(node.attributes[0]) : sum;
}

}  // namespace

void describe_kernels(const Plan& plan, const std::vector<std::string>& code,
                      const std::vector<double>& seconds, const sx_plan_visitor& visitor,
                      const std::vector<std::string>& remarks) {
  int64_t calls = 1;
  for (size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    if (step.kind == Step::Kind::loop_start) calls *= step.turns;
    if (step.kind == Step::Kind::loop_end) calls /= step.turns;
    const Claim* claim = step.claim.get();
    if (step.kind != Step::Kind::launch && claim == nullptr) continue;
    std::string text = claim ? claim->terms.summary : summary(plan.kernels[step.kernel]);
    if (!remarks.empty()) text += remarks[i];
    double bytes = 0;
    for (const BufferId id : step.buffers) bytes += double(plan.buffers[id].bytes);
    const sx_kernel_info info{
        .size = sizeof info,
        .node_count = uint32_t(step.nodes.size()),
        .nodes = step.nodes.data(),
        .summary = text.c_str(),
        .code = claim || code.empty() ? "" : code[step.kernel].c_str(),
        .calls = calls,
        .flops = claim ? flops(*claim->graph, *claim->node) : flops(plan.kernels[step.kernel]),
        .bytes = bytes,
        .seconds = seconds.empty() ? 0 : seconds[i]};
    visitor.kernel(visitor.context, &info);
  }
}

}  // namespace sx::backend
