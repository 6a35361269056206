#include "core/experiment/groups.hpp"

#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/lang/expect.hpp"

namespace sx::experiment {
namespace {

using namespace lang;
using Positions = std::vector<size_t>;

// Finds the parameters that a `group` form describes. Each name, kind and rank in it must fit some
// parameter, since a misspelt one among several would otherwise pass unseen.
class Selector {
 public:
  Selector(const std::vector<NamedParameter>& parameters, const ir::Builder& builder)
      : parameters_(parameters), builder_(builder) {}

  Positions select(const Record& group, Positions candidates) const {
    for (const std::string_view key : {"name", "layer", "rank", "except"}) {
      const Value value = group[key];
      if (value.is_nil()) continue;
      const Values choices = one_or_many(value);
      for (const Value& choice : choices) expect_some_fit(key, choice);
      std::erase_if(candidates, [&](size_t i) {
        const auto fits_it = [&](const Value& choice) { return fits(key, choice, parameters_[i]); };
        return std::ranges::any_of(choices, fits_it) == (key == "except");
      });
    }
    return candidates;
  }

 private:
  bool fits(std::string_view key, const Value& choice, const NamedParameter& parameter) const {
    if (key == "rank") return builder_.type(parameter.input).rank == as_integer(choice, ":rank");
    if (key == "layer") {
      return std::ranges::count(parameter.layers, *as_keyword(choice, ":layer").name) > 0;
    }
    return matches(as_string(choice, fmt::format(":{}", key)), parameter.name);
  }

  void expect_some_fit(std::string_view key, const Value& choice) const {
    std::vector<std::string> names;
    std::vector<std::string> kinds;
    for (const NamedParameter& parameter : parameters_) {
      if (fits(key, choice, parameter)) return;
      names.push_back(parameter.name);
      for (const std::string& kind : parameter.layers) kinds.push_back(':' + kind);
    }
    const auto* pattern = choice.get_if<String>();
    const std::string advice = pattern != nullptr ? suggest_path(*pattern->text, names)
                                                  : did_you_mean(show(choice), kinds);
    throw Error(fmt::format(":{} {} matches no parameter{}", key, show(choice), advice));
  }

  const std::vector<NamedParameter>& parameters_;
  const ir::Builder& builder_;
};

Group make_group(const Record& optimizer, Positions members) {
  const std::string kind = show(optimizer["kind"]);
  return {kind, optimizer["start"].is_nil() ? nullptr : &optimizer, std::move(members)};
}

void number_repeated_labels(std::vector<Group>& groups) {
  std::map<std::string, std::vector<Group*>> by_label;
  for (Group& group : groups) by_label[group.label].push_back(&group);
  for (const auto& [label, same] : by_label) {
    if (same.size() == 1) continue;
    for (size_t i = 0; i < same.size(); ++i) same[i]->label += fmt::format("-{}", i + 1);
  }
}

std::vector<Group> share_out(const Record& optimizer, const Selector& selector,
                             const std::vector<NamedParameter>& parameters, const Positions& all) {
  if (optimizer["groups"].is_nil()) return {make_group(optimizer, all)};

  std::vector<Group> groups;
  Positions left = all;
  for (const Value& value : as_list(optimizer["groups"], "the groups")) {
    const Record& group = as_record(value, "each of the groups", "group");
    try {
      Positions members = selector.select(group, left);
      if (members.empty()) {
        throw Error(selector.select(group, all).empty()
                        ? "no parameter meets all of this group's conditions"
                        : "earlier groups take all of this group's parameters; put it before them");
      }
      std::erase_if(left, [&](size_t i) { return std::ranges::binary_search(members, i); });
      groups.push_back(make_group(as_record(group["optimizer"], "what updates it", "optimizer"),
                                  std::move(members)));
    } catch (Error& error) {
      error.origin = group.origin;
      throw;
    }
  }
  if (!left.empty()) {
    throw Error(fmt::format("no group takes {}{}; end with a group that has no conditions, such as "
                            "(group (adamw)) or (group frozen)",
                            parameters[left[0]].name,
                            left.size() > 1 ? fmt::format(" or {} more", left.size() - 1) : ""),
                optimizer.origin);
  }
  number_repeated_labels(groups);
  return groups;
}

}  // namespace

std::vector<Group> form_groups(const Record& optimizer,
                               const std::vector<NamedParameter>& parameters, const Trace& trace) {
  Positions learned, buffers;
  for (size_t i = 0; i < parameters.size(); ++i) {
    (trace.parameters.at(parameters[i].input).is_buffer ? buffers : learned).push_back(i);
  }
  std::vector<Group> groups =
      share_out(optimizer, {parameters, trace.builder}, parameters, learned);
  if (!buffers.empty()) groups.push_back({"buffer", nullptr, buffers, true});
  return groups;
}

}  // namespace sx::experiment
