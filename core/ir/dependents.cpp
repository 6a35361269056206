#include "core/ir/dependents.hpp"

#include <set>
#include <unordered_map>

namespace sx::ir {

Ids dependents(const Builder& builder, const Ids& outputs, const Ids& sources) {
  if (sources.empty()) return {};
  // Nothing older than the sources can depend on them, so the search need not cross a whole model.
  const Id oldest = std::ranges::min(sources);
  std::set<Id> reached;
  for (Ids waiting = outputs; !waiting.empty();) {
    const Id id = waiting.back();
    waiting.pop_back();
    if (id < oldest || !reached.insert(id).second) continue;
    for (const Id operand : operands(builder.node(id))) waiting.push_back(operand);
  }

  std::set<Id> affected(sources.begin(), sources.end());
  const auto is_affected = [&](Id id) { return affected.contains(id); };
  Ids found;
  for (const Id id : reached) {
    if (std::ranges::any_of(operands(builder.node(id)), is_affected) &&
        affected.insert(id).second) {
      found.push_back(id);
    }
  }
  return found;
}

Ids substitute(Builder& builder, const Ids& outputs, const Ids& from, const Ids& to) {
  std::unordered_map<Id, Id> replaced;
  for (size_t i = 0; i < from.size(); ++i) replaced[from[i]] = to[i];
  const auto current = [&](std::span<const Id> ids) {
    Ids now;
    for (const Id id : ids) now.push_back(replaced.contains(id) ? replaced[id] : id);
    return now;
  };
  for (const Id id : dependents(builder, outputs, from)) {
    const sx_node& node = builder.node(id);
    replaced[id] = builder.copy(node, current(operands(node)));
  }
  return current(outputs);
}

}  // namespace sx::ir
