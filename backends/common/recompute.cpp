#include "backends/common/recompute.hpp"

#include <numeric>
#include <set>

#include "backends/common/roots.hpp"

namespace sx::backend {
namespace {

int count_products(const Flow& flow) {
  int count = 0;
  for (const Value& value : flow.values)
    count += value.body ? count_products(*value.body) : is_product(value);
  return count;
}

bool can_repeat(const Flow& flow, ValueId id) {
  const Value& value = flow[id];
  if (value.op == SX_RESULT)
    return flow[value.operands[0]].op == SX_COMPOSITE && can_repeat(flow, value.operands[0]);
  if (value.claim && value.claim->is_collective()) return false;
  return value.op != SX_INPUT && value.op != SX_CONSTANT && value.op != SX_SCATTER_ADD;
}

class Recomputer {
 public:
  Recomputer(const Flow& flow, Recipe recipe)
      : flow_(flow),
        recipe_(recipe),
        count_(ValueId(flow.values.size())),
        is_root_(choose_roots(flow).is_root),
        bytes_(activation_bytes()) {
    const std::vector<int64_t> alive = bytes_alive(last_uses(count_));
    turn_ = ValueId(std::ranges::max_element(alive) - alive.begin());
    last_forward_use_ = last_uses(turn_ + 1);
    choose_cuts(alive, bytes_alive(last_forward_use_));
  }

  Flow run() && {
    result_.target = flow_.target;
    result_.is_program = flow_.is_program;
    for (ValueId id = 0; id < count_; ++id) {
      const bool is_backward = id > turn_ && flow_[id].op != SX_RESULT;
      if (is_backward) repeat_operands(id);
      moved_.push_back(append(id, is_backward));
    }
    for (const auto [value, replaces] : flow_.outputs) {
      result_.outputs.push_back({value == no_value ? no_value : moved_[value], replaces});
    }
    return std::move(result_);
  }

 private:
  // Of each root that leads to a product. That leaves out the parameters' gradients.
  std::vector<int64_t> activation_bytes() const {
    std::vector<bool> leads_to_product(count_);
    std::vector<int64_t> bytes(count_);
    for (ValueId id = count_; id-- > 0;) {
      const Value& value = flow_[id];
      if (leads_to_product[id] && is_root_[id] && can_repeat(flow_, id))
        bytes[id] = value.type.bytes();
      if (!leads_to_product[id] && !is_product(value)) continue;
      for (const ValueId operand : value.operands) leads_to_product[operand] = true;
    }
    return bytes;
  }

  // The last root before `end` to read each value.
  ValueIds last_uses(ValueId end) const {
    ValueIds last(count_);
    for (ValueId id = end; id-- > 0;) {
      last[id] = std::max(last[id], id);
      for (const ValueId operand : flow_[id].operands)
        last[operand] = std::max(last[operand], is_root_[id] ? id : last[id]);
    }
    return last;
  }

  // Just after each value.
  std::vector<int64_t> bytes_alive(const ValueIds& last_use) const {
    std::vector<int64_t> alive(count_);
    for (ValueId id = 0; id < count_; ++id) {
      alive[id] += bytes_[id];
      alive[std::max(last_use[id], id)] -= bytes_[id];
    }
    std::partial_sum(alive.begin(), alive.end(), alive.begin());
    return alive;
  }

  // Each cut is at the narrowest place near its even share of the peak.
  void choose_cuts(const std::vector<int64_t>& alive, const std::vector<int64_t>& crossing) {
    std::map<int64_t, std::tuple<int64_t, int64_t, ValueId>> best;
    const int64_t share = alive[turn_] / recipe_.segments + 1;
    int64_t saved = 0;
    for (ValueId id = 0; id < turn_; ++id) {
      saved = std::max(saved, alive[id] - crossing[id]);
      const int64_t nearest = (saved + share / 2) / share;
      if (nearest < 1 || nearest > recipe_.repeated) continue;
      const std::tuple candidate{crossing[id], std::abs(saved - nearest * share), id};
      auto& chosen = best.try_emplace(nearest, candidate).first->second;
      chosen = std::min(chosen, candidate);
    }
    for (const auto& entry : best) cuts_.insert(std::get<ValueId>(entry.second));
  }

  bool is_dropped(ValueId id) const {
    // A result is written only by its composite.
    if (flow_[id].op == SX_RESULT && !is_dropped(flow_[id].operands[0])) return false;
    const auto cut = cuts_.lower_bound(id);
    return cut != cuts_.end() && can_repeat(flow_, id) &&
           !(is_root_[id] && last_forward_use_[id] > *cut);
  }

  void repeat_operands(ValueId user) {
    std::set<ValueId> needed;
    ValueIds waiting = flow_[user].operands;
    while (!waiting.empty()) {
      const ValueId id = waiting.back();
      waiting.pop_back();
      if (!is_dropped(id) || repeats_.contains(id) || !needed.insert(id).second) continue;
      waiting.insert(waiting.end(), flow_[id].operands.begin(), flow_[id].operands.end());
      needed.insert(flow_[id].results.begin(), flow_[id].results.end());
    }
    for (const ValueId id : needed) {
      repeats_[id] = append(id, true);
      result_.values.back().is_repeat = true;
    }
  }

  ValueId append(ValueId id, bool uses_repeats) {
    const auto added = ValueId(result_.values.size());
    Value value = flow_[id];
    for (ValueId& operand : value.operands) {
      const auto repeat = repeats_.find(operand);
      operand = uses_repeats && repeat != repeats_.end() ? repeat->second : moved_[operand];
    }
    value.results.clear();
    if (value.op == SX_RESULT) result_.values[value.operands[0]].results.push_back(added);
    if (value.body) value.body = std::make_shared<Flow>(recompute(*value.body, recipe_));
    return result_.add(std::move(value));
  }

  const Flow& flow_;
  Recipe recipe_;
  ValueId count_;
  std::vector<bool> is_root_;
  std::vector<int64_t> bytes_;
  ValueId turn_ = 0;  // where the most is alive: the end of the forward pass
  ValueIds last_forward_use_;
  std::set<ValueId> cuts_;  // the last value of each repeated segment

  Flow result_;
  ValueIds moved_;
  std::map<ValueId, ValueId> repeats_;
};

}  // namespace

std::vector<Recipe> recipes_for(const Flow& flow) {
  const int most_segments = std::clamp(count_products(flow) / 3, 2, 64);
  std::vector<Recipe> recipes;
  for (const int quarters : {1, 2, 3, 4}) {
    for (int segments = 2; segments <= most_segments; segments += (segments + 1) / 2) {
      const Recipe recipe{segments, std::min(segments * quarters / 4, segments - 1)};
      if (recipe.repeated > 0 && std::ranges::find(recipes, recipe) == recipes.end())
        recipes.push_back(recipe);
    }
  }
  return recipes;
}

Flow recompute(const Flow& flow, Recipe recipe) { return Recomputer(flow, recipe).run(); }

}  // namespace sx::backend
