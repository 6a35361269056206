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

// Values that add up to one, by the step means that each depends on.
using Terms = std::map<std::set<Id>, Id>;

Terms added(ir::Builder& builder, sx_op plus_or_minus, Terms left, const Terms& right) {
  for (const auto& [means, term] : right) {
    Id& sum = left.try_emplace(means, builder.full(builder.type(term), 0)).first->second;
    sum = builder.pointwise(plus_or_minus, {sum, term});
  }
  return left;
}

Terms terms_of(lang::Trace& trace, Id metric) {
  ir::Builder& builder = trace.builder;
  std::map<Id, Terms> all;
  for (const Id mean : trace.step_means) all[mean] = {{{mean}, mean}};
  const auto terms = [&](Id x) { return all.contains(x) ? all[x] : Terms{{{}, x}}; };

  for (const Id id : ir::dependents(builder, {metric}, trace.step_means)) {
    const sx_node& node = builder.node(id);
    ir::Ids arguments(operands(node).begin(), operands(node).end());
    const auto has_means = [&](Id x) { return all.contains(x); };
    const auto first = std::ranges::find_if(arguments, has_means);
    const bool scales = std::ranges::count_if(arguments, has_means) == 1 &&
                        (node.op == SX_MUL || node.op == SX_NEG ||
                         (node.op == SX_DIV && first == arguments.begin()));
    if (node.op == SX_ADD || node.op == SX_SUB) {
      all[id] = added(builder, node.op, terms(arguments[0]), terms(arguments[1]));
    } else if (scales) {
      for (const auto& [means, term] : terms(*first)) {
        *first = term;
        all[id][means] = builder.copy(node, arguments);
      }
    } else {
      std::set<Id> behind;
      for (const Id argument : arguments) {
        for (const auto& [means, term] : terms(argument)) behind.insert(means.begin(), means.end());
      }
      all[id] = {{behind, id}};
    }
  }
  return terms(metric);
}

// `value` where `weight` is above 0, and elsewhere 0, even if the value is not finite.
Id if_any(ir::Builder& builder, Id weight, Id value) {
  const Id zero = builder.full(builder.type(value), 0);
  return builder.pointwise(SX_SELECT, {builder.pointwise(SX_LESS, {zero, weight}), value, zero});
}

Id weighed(ir::Builder& builder, Id value, Id weight) {
  return builder.pointwise(SX_MUL, {if_any(builder, weight, value), weight});
}

Id term_as_share(ir::Builder& builder, Id term, const ir::Ids& means) {
  if (is_linear_in_shares(builder, term, means)) return term;
  ir::Ids counts;
  for (const Id mean : means) counts.push_back(builder.node(mean).operands[0]);
  const Id own = ir::substitute(builder, {term}, means, counts)[0];
  if (means.size() > 1) return own;
  return weighed(builder, own,
                 if_any(builder, means[0], builder.pointwise(SX_DIV, {counts[0], means[0]})));
}

}  // namespace

ir::Ids step_means_behind(const lang::Trace& trace, const ir::Ids& outputs) {
  if (trace.step_means.empty()) return {};
  const ir::Ids ancestors = trace.builder.ancestors(outputs);
  ir::Ids means = trace.step_means;
  std::erase_if(means, [&](Id mean) { return !std::ranges::binary_search(ancestors, mean); });
  return means;
}

Id as_share(lang::Trace& trace, Id metric) {
  ir::Builder& builder = trace.builder;
  if (is_linear_in_shares(builder, metric, trace.step_means)) return metric;
  Id sum = builder.full(builder.type(metric), 0);
  for (const auto& [means, term] : terms_of(trace, metric)) {
    sum = builder.pointwise(SX_ADD,
                            {sum, term_as_share(builder, term, {means.begin(), means.end()})});
  }
  return sum;
}

std::vector<std::pair<Id, Id>> weighed_terms(lang::Trace& trace, Id metric, int64_t records) {
  ir::Builder& builder = trace.builder;
  std::vector<std::pair<Id, Id>> pairs;
  for (const auto& [means, term] : terms_of(trace, metric)) {
    const Id weight =
        means.size() == 1 ? *means.begin() : builder.full(builder.type(term), double(records));
    pairs.emplace_back(weighed(builder, term, weight), weight);
  }
  return pairs;
}

}  // namespace sx::experiment
