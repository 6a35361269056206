#include "core/experiment/model_settings.hpp"

#include "core/base/digest.hpp"
#include "core/base/text.hpp"
#include "core/experiment/traced.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/limits.hpp"
#include "core/lang/reader.hpp"
#include "core/lang/trees.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

// Digests of a model, as it predicts.
struct Likeness {
  uint64_t parameters = 0, arithmetic = 0;
  bool operator==(const Likeness&) const = default;
};

Likeness likeness_of(Interpreter& interpreter, const RunFile& file,
                     const std::vector<Type>& input_types) {
  Trace& trace = interpreter.trace;
  Digest parameters;
  ir::Ids inputs{trace.seed, trace.step, trace.turn};
  for (const NamedParameter& parameter : name_parameters(trace, file.model.value)) {
    parameters.add(parameter.name).add(to_string(trace.builder.type(parameter.input)));
    inputs.push_back(parameter.input);
  }
  trace.late_constants[trace.total_steps] = std::max<int64_t>(file.settings.steps, 1);
  trace.begin(Trace::Phase::evaluation);
  std::vector<Value> arguments;
  for (const Type& type : input_types) {
    arguments.emplace_back(interpreter.tensor(inputs.emplace_back(trace.builder.input(type))));
  }
  const ir::Ids outputs =
      leaves_of(interpreter, interpreter.call(file.model.value, arguments), "the prediction");

  Digest arithmetic;
  std::map<Id, int64_t> numbers = trace.late_constants;
  for (const Id input : trace.builder.inputs_of(outputs)) {
    if (std::ranges::count(inputs, input) > 0) continue;
    inputs.push_back(input);
    arithmetic.add(std::to_string(numbers[input]));
  }
  return {parameters.value(), arithmetic.add(*trace.builder.extract(inputs, outputs)).value()};
}

bool is_written_as(const Value& value, const std::string& text) {
  if (value.is<String>() && as_string(value, "") == text) return true;
  try {
    Heap scratch;
    const std::vector<Value> forms = read(keep(Source{"", "", "", text}), scratch);
    return forms.size() == 1 &&
           show(forms[0], limits::file_bytes) == show(value, limits::file_bytes);
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ModelSettings Experiment::model_settings() const {
  ModelSettings kept = traced_->file.module->replaced;
  if (kept.empty()) return {};

  // Always on this run's inputs, so that neither the batch size nor the context counts.
  const auto likeness_with = [&](const ModelSettings& settings) -> std::optional<Likeness> {
    std::vector<std::string> overrides;
    for (const auto& [name, text] : settings) overrides.push_back(name + '=' + text);
    try {
      Interpreter interpreter(plugins_);
      interpreter.is_quiet = true;
      return likeness_of(interpreter, load_run_file(interpreter, file_, overrides),
                         traced_->training.model_inputs);
    } catch (const std::runtime_error&) {
      return {};
    }
  };
  const std::optional<Likeness> wanted = likeness_with(kept);
  if (!wanted || likeness_with({}) == wanted) return {};

  // One may be needed only to suit another, which is then found to be of no account.
  ModelSettings needed;
  for (size_t before = 0; before != kept.size();) {
    before = kept.size();
    needed.clear();
    for (const auto& [name, text] : ModelSettings(kept)) {
      ModelSettings others = kept;
      others.erase(name);
      const std::optional<Likeness> found = likeness_with(others);
      if (found == wanted) {
        kept = others;
      } else if (!found || found->parameters == wanted->parameters) {
        needed[as_valid_utf8(name)] = as_valid_utf8(text);
      }
    }
  }
  return needed;
}

std::vector<std::string> forgotten_settings(const ModelSettings& stored, const Module& file) {
  std::vector<std::string> forgotten;
  for (const auto& [name, text] : stored) {
    const auto defined = file.definitions.find(intern(name));
    if (defined == file.definitions.end() || file.replaced.contains(name)) continue;
    if (!is_written_as(defined->second.value, text)) forgotten.push_back(name + '=' + text);
  }
  return forgotten;
}

}  // namespace sx::experiment
