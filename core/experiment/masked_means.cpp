#include "core/experiment/masked_means.hpp"

#include <set>

#include "core/ir/dependents.hpp"

namespace sx::experiment {
namespace {

bool is_linear_in(const sx_node& node, const std::set<Id>& shares) {
  const auto is_share = [&](int i) { return shares.contains(node.operands[i]); };
  switch (node.op) {
    case SX_ADD:
    case SX_SUB:
    case SX_NEG:
    case SX_SUM:
    case SX_STOP_GRADIENT: return true;
    case SX_CAST: return is_float(node.type.dtype);
    case SX_MUL: return is_share(0) != is_share(1);
    case SX_DIV: return !is_share(1);
    case SX_SELECT: return !is_share(0);
    default: return is_view(node.op);
  }
}

bool is_linear_in_shares(const ir::Builder& builder, Id metric, const ir::Ids& means) {
  std::set<Id> shares;
  for (const Id id : ir::dependents(builder, {metric}, means)) {
    const sx_node& node = builder.node(id);
    if (std::ranges::any_of(operands(node), [&](Id it) { return shares.contains(it); })) {
      if (!is_linear_in(node, shares)) return false;
      shares.insert(id);
    } else if (node.op == SX_DIV) {  // masked-mean's own
      shares.insert(id);
    }
  }
  return true;
}

}  // namespace

ir::Ids step_means_behind(const lang::Trace& trace, const ir::Ids& outputs) {
  if (trace.step_means.empty()) return {};
  const ir::Ids ancestors = trace.builder.ancestors(outputs);
  ir::Ids means = trace.step_means;
  std::erase_if(means, [&](Id mean) { return !std::ranges::binary_search(ancestors, mean); });
  return means;
}

Id weighed(ir::Builder& builder, Id value, Id weight) {
  const Id zero = builder.full(builder.type(value), 0);
  const Id counts = builder.pointwise(SX_LESS, {zero, weight});
  return builder.pointwise(SX_MUL, {builder.pointwise(SX_SELECT, {counts, value, zero}), weight});
}

Id as_share(lang::Trace& trace, Id metric) {
  ir::Builder& builder = trace.builder;
  const ir::Ids means = step_means_behind(trace, {metric});
  if (is_linear_in_shares(builder, metric, means)) return metric;
  const sx_node& node = builder.node(metric);
  if (node.op == SX_ADD || node.op == SX_SUB) {
    return builder.copy(node,
                        {as_share(trace, node.operands[0]), as_share(trace, node.operands[1])});
  }

  ir::Ids counts;
  for (const Id mean : means) counts.push_back(builder.node(mean).operands[0]);
  const Id own = ir::substitute(builder, {metric}, means, counts)[0];
  if (means.size() > 1) return own;
  const Id zero = builder.full(node.type, 0);
  const Id has_any = builder.pointwise(SX_LESS, {zero, means[0]});
  const Id weight = builder.pointwise(SX_DIV, {counts[0], means[0]});
  return weighed(builder, own, builder.pointwise(SX_SELECT, {has_any, weight, zero}));
}

}  // namespace sx::experiment
