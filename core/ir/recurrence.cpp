#include "core/ir/recurrence.hpp"

#include <set>

#include "core/ir/dependents.hpp"

namespace sx::ir {
namespace {

// Hoisted, these would be spelt out in memory.
bool is_free(const sx_node& node) {
  return node.op == SX_BROADCAST || node.op == SX_IOTA ||
         (node.op == SX_CONSTANT && node.attribute_count == 1);
}

bool is_slow(const sx_node& node) {
  const bool is_transcendental = (node.op >= SX_EXP && node.op <= SX_COS) || node.op == SX_POW;
  return is_transcendental || node.op == SX_MATMUL || node.op == SX_RESULT;
}

Ids invariants(const Builder& builder, const Ids& inputs, const Ids& varying, Ids waiting) {
  for (const Id id : varying) {
    for (const Id operand : operands(builder.node(id))) waiting.push_back(operand);
  }
  std::set<Id> seen(inputs.begin(), inputs.end());
  seen.insert(varying.begin(), varying.end());
  Ids found;
  for (size_t i = 0; i < waiting.size(); ++i) {
    const Id id = waiting[i];
    if (!seen.insert(id).second) continue;
    if (!is_free(builder.node(id))) {
      found.push_back(id);
    } else if (builder.node(id).op == SX_BROADCAST) {
      waiting.push_back(builder.node(id).operands[0]);
    }
  }
  return found;
}

}  // namespace

Ids close_loop(Builder& builder, const Recurrence& recurrence) {
  Ids inputs = joined({recurrence.turn}, recurrence.carried);
  Ids outputs = joined(recurrence.next, recurrence.each);
  const size_t asked = outputs.size();
  const Ids varying = dependents(builder, outputs, inputs);
  const Ids fixed = invariants(builder, inputs, varying, outputs);

  for (const Id id : joined(recurrence.carried, varying)) {
    const sx_node& node = builder.node(id);
    const bool is_worth_keeping = node.op == SX_INPUT || is_slow(node);
    if (is_worth_keeping && node.type.rank < SX_MAX_RANK &&
        std::ranges::count(recurrence.each, id) == 0) {
      outputs.push_back(id);
    }
  }
  Ids results = builder.loop(recurrence.turns, builder.extract(joined(inputs, fixed), outputs),
                             recurrence.first, fixed);
  results.resize(asked);
  return results;
}

}  // namespace sx::ir
