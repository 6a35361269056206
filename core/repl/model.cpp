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
  step_ = open(*weights, {}).step().value_or(std::max<int64_t>(settings_.steps, 1));
}

bool Model::is_stored(Id parameter) {
  const auto found = parameters_.find(parameter);
  if (found == parameters_.end()) return false;
  if (!stored_ && settings_.weights) open(*settings_.weights, settings_.partial);
  return stored_ && stored_->has(found->second.name);
}

weights::StoredWeights& Model::open(const std::filesystem::path& path,
                                    const experiment::PartialLoad& partial) {
  std::vector<experiment::State> states;
  for (const auto& [input, state] : parameters_) states.push_back(state);
  return stored_.emplace(path, states, experiment::hugging_face_of(trace_, model_), partial,
                         &file_);
}

}  // namespace sx::repl
