#include "core/experiment/hugging_face.hpp"

#include <cmath>
#include <set>

#include "core/base/text.hpp"
#include "core/experiment/parameters.hpp"
#include "core/lang/expect.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

const Record* find_description(const Value& value, std::set<const void*>& visited) {
  const Record* record = value.record();
  if (record != nullptr && *record->kind == "hugging-face") return record;
  const List* inside = record != nullptr ? (*record)["parts"].list() : value.list();
  if (inside == nullptr || !visited.insert(inside).second) return nullptr;
  for (const Value& item : inside->items) {
    if (const Record* found = find_description(item, visited)) return found;
  }
  return nullptr;
}

std::string to_json(const Value& value) {
  if (value.is_nil()) return "null";
  if (value.is<String>()) return as_json_string(as_string(value, ""));
  const bool is_finite = value.is<double>() && std::isfinite(*value.get_if<double>());
  if (is_finite || value.is<int64_t>() || value.is<bool>()) return show(value);
  if (value.list() == nullptr) {
    reject(value, "a setting in config.json", "a string, a finite number, true, false or a list");
  }
  std::string text;
  for (const Value& item : value.list()->items) text += (text.empty() ? "[" : ",") + to_json(item);
  return text + ']';
}

std::map<std::string, std::string> to_entries(const Value& settings) {
  const Values pairs = as_pairs(settings, "a config");
  std::map<std::string, std::string> entries;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    entries[*as_keyword(pairs[i], "a setting").name] = to_json(pairs[i + 1]);
  }
  return entries;
}

}  // namespace

std::optional<HuggingFace> hugging_face_of(const Trace& trace, const Value& model) {
  std::set<const void*> visited;
  const Record* found = find_description(model, visited);
  if (found == nullptr) return {};
  const Record& description = *found;
  HuggingFace format{.prefix = as_string(description["prefix"], ":prefix"),
                     .config = to_entries(description["config"]),
                     .arithmetic = to_entries(description["arithmetic"])};
  for (const Value& glob : as_list(description["buffers"], ":buffers")) {
    format.buffers.push_back(as_string(glob, "each of :buffers"));
  }
  std::map<Id, std::string> names;
  for (const NamedParameter& ours : name_parameters(trace, model)) names[ours.input] = ours.name;
  for (const Value& entry : as_list(description["layers"], ":layers")) {
    const Record& stored = as_record(entry, "each of :layers", "stored-as");
    for (const NamedParameter& parameter : name_parameters(trace, stored["layer"])) {
      const auto ours = names.find(parameter.input);
      if (ours == names.end()) throw Error("this layer is not a part of `model`", stored.origin);
      const HuggingFace::Tensor theirs{
          as_string(stored["name"], "the name") + '.' + parameter.name,
          is_true(stored["transposed"]) && trace.builder.type(parameter.input).rank == 2};
      const auto [first, is_new] = format.tensors.emplace(ours->second, theirs);
      if (!is_new) format.copies[theirs.name] = first->second.name;
    }
  }
  return format;
}

}  // namespace sx::experiment
