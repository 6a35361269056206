#include "core/repl/model.hpp"

#include <fmt/core.h>

#include "core/experiment/parameters.hpp"
#include "core/experiment/settings.hpp"
#include "core/lang/expect.hpp"

namespace sx::repl {

Model::Model(lang::Trace& trace, const lang::Module& file,
             const std::optional<std::filesystem::path>& weights)
    : trace_(trace), file_(file) {
  if (const lang::Definition* run = file.find(lang::intern(experiment::defrun_name))) {
    settings_ = experiment::to_settings(lang::as_record(run->value, "`defrun`", "run"));
    trace.late_constants[trace.total_steps] = settings_.steps;
  }
  if (const lang::Definition* model = file.find(lang::intern("model"))) model_ = model->value;
  for (const auto& [name, input, layers] : experiment::name_parameters(trace, model_)) {
    trace.name_streams(trace.parameters.at(input).first_value, name);
    parameters_[input] = {name, trace.builder.type(input), true};
  }
  if (!weights) return;
  if (parameters_.empty()) {
    throw Error(fmt::format("--weights needs a `model` with parameters, which {} does not define",
                            file.source->file));
  }
  step_ = load(*weights, {}).value_or(std::max<int64_t>(settings_.steps, 1));
}

bool Model::is_stored(Id parameter) {
  if (!parameters_.contains(parameter)) return false;
  if (stored_.empty() && settings_.weights) load(*settings_.weights, settings_.partial);
  return stored_.contains(parameter);
}

// They are copied, since a prompt may stay open while their file is written again.
std::optional<int64_t> Model::load(const std::filesystem::path& path,
                                   const experiment::PartialLoad& partial) {
  std::vector<experiment::State> states;
  for (const auto& [input, state] : parameters_) states.push_back(state);
  weights::StoredWeights file(path, states, experiment::hugging_face_of(trace_, model_), partial,
                              &file_);
  std::map<Id, std::string> all;
  for (const auto& [input, state] : parameters_) {
    if (file.has(state.name)) all[input] = file.read(state);
  }
  stored_ = std::move(all);
  return file.step();
}

}  // namespace sx::repl
