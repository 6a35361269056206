#include "backends/common/roots.hpp"

#include <set>

namespace sx::backend {
namespace {

constexpr int slow_operation = 8;
constexpr int most_cost_repeated = slow_operation - 1;  // for each element of a broadcast
constexpr int most_cost_shared = 96;                    // for each of several uses
constexpr int most_cost = 256;                          // bounds kernels, and recursion over them

int cost_of(sx_op op) {
  const bool is_slow = (op >= SX_EXP && op <= SX_COS) || (op >= SX_DIV && op <= SX_POW) ||
                       op == SX_RANDOM || op == SX_GATHER;
  return is_slow ? slow_operation : op > SX_IOTA && op != SX_BROADCAST;
}

bool can_inline(const Value& value) {
  if (value.op == SX_CONSTANT) return value.type.count() == 1;
  if (value.op == SX_IDENTITY) return false;
  return is_pointwise(value.op) || is_view(value.op) || value.op == SX_IOTA ||
         value.op == SX_GATHER;
}

// What a value's users ask of it, seen through views.
struct Demand {
  int uses = 0;
  bool is_repeated = false;
  bool feeds_product = false;
};

bool reads_memory(const Flow& flow, const Value& user, size_t operand) {
  const bool is_mask_or_keep = operand == 3 || operand == 4;
  return user.op == SX_MATMUL ||
         (user.op == SX_COMPOSITE && flow.target->attention_reads_memory && !is_mask_or_keep);
}

bool is_cast_while_packing(const Flow& flow, const Value& value) {
  if (!flow.target->products_cast_inputs || value.op != SX_CAST) return false;
  ValueId source = value.operands[0];
  while (is_view(flow[source].op)) source = flow[source].operands[0];
  return flow[source].op == SX_INPUT;
}

// Padding among the windows themselves, which repeat their image, is not.
bool is_padded_image(const Flow& flow, const Value& value, const Demand& demand) {
  if (!flow.target->products_read_windows || value.op != SX_PAD || value.type.dtype != SX_F32 ||
      !demand.is_repeated || !demand.feeds_product)
    return false;
  ValueId source = value.operands[0];
  while (is_view(flow[source].op) && flow[source].op != SX_BROADCAST)
    source = flow[source].operands[0];
  return flow[source].op != SX_BROADCAST;
}

std::vector<Demand> find_demands(const Flow& flow) {
  std::vector<Demand> demands(flow.values.size());
  for (const Output& output : flow.outputs) {
    if (output.value != no_value) ++demands[output.value].uses;
  }
  for (auto id = ValueId(flow.values.size()); id-- > 0;) {
    const Value& value = flow[id];
    if (value.op == SX_CHECK || value.op == SX_LOOP) ++demands[id].uses;
    if (demands[id].uses == 0) continue;
    const bool passes_on = is_view(value.op) && !is_padded_image(flow, value, demands[id]);
    for (size_t i = 0; i < value.operands.size(); ++i) {
      const Demand asked = passes_on ? demands[id] : Demand{.uses = 1};
      Demand& demand = demands[value.operands[i]];
      demand.uses = std::min(demand.uses + asked.uses, most_cost);
      demand.is_repeated |=
          asked.is_repeated || value.op == SX_BROADCAST || (value.op == SX_GATHER && i == 0);
      demand.feeds_product |= asked.feeds_product || reads_memory(flow, value, i);
    }
  }
  return demands;
}

}  // namespace

Roots choose_roots(const Flow& flow) {
  const size_t count = flow.values.size();
  const std::vector<Demand> demands = find_demands(flow);
  Roots roots{std::vector<bool>(count), std::vector<int>(count), std::vector<int>(count)};
  for (const Output& output : flow.outputs) {
    if (output.value != no_value) roots.is_root[output.value] = true;
  }
  for (const Value& value : flow.values) {
    if (!value.claim) continue;
    for (const ValueId operand : value.operands) roots.is_root[operand] = true;
  }

  // The full-size roots that each value reads. Computing it again from one reads no more memory
  // than loading it would.
  std::vector<std::set<ValueId>> sources(count);
  for (ValueId id = 0; id < ValueId(count); ++id) {
    const Value& value = flow[id];
    const Demand& demand = demands[id];
    int cost = cost_of(value.op);
    for (const ValueId operand : value.operands) {
      if (!roots.is_root[operand]) cost += roots.cost[operand];
      const bool is_id = value.op == SX_GATHER && flow.count(operand) == 1;
      if (value.op != SX_BROADCAST && !is_id)
        sources[id].insert(sources[operand].begin(), sources[operand].end());
    }
    if (value.op == SX_SLICE && sources[id].size() == 1)
      sources[id] = {id};  // each is other memory
    const bool is_arithmetic = value.op > SX_IOTA && !is_view(value.op);
    const bool is_worth_storing =
        (demand.feeds_product && !is_cast_while_packing(flow, value)) ||
        (demand.is_repeated && cost > most_cost_repeated) ||
        (demand.uses > 1 && (sources[id].size() > 1 || cost > most_cost_shared));
    if (!can_inline(value) || cost > most_cost || (is_arithmetic && is_worth_storing) ||
        is_padded_image(flow, value, demand)) {
      roots.is_root[id] = true;
    }
    if (roots.is_root[id]) sources[id] = {id};
    roots.uses[id] = demand.uses;
    roots.cost[id] = cost;
  }
  return roots;
}

}  // namespace sx::backend
