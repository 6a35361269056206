#include "core/experiment/experiment.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/data/loader.hpp"
#include "core/experiment/link.hpp"
#include "core/experiment/sharing.hpp"

namespace sx::experiment {

Experiment::Experiment(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                       host::Plugins& plugins)
    : file_(file), overrides_(overrides), plugins_(plugins) {
  load(0);
}

Experiment::~Experiment() = default;

void Experiment::load(int64_t counted_steps) {
  traced_ = std::make_unique<Traced>(plugins_);
  traced_->file = load_run_file(traced_->interpreter, file_, overrides_);
  Settings& settings = traced_->file.settings;
  // Checking needs no data, and any length will do for it.
  constexpr int64_t stand_in = 1'000'000;
  if (settings.epochs) settings.steps = counted_steps > 0 ? counted_steps : stand_in;
  trace_experiment(*traced_);
  if (settings.epochs) settings.steps = counted_steps;
}

void Experiment::count_steps() {
  if (settings().steps > 0) return;
  const double epochs = settings().epochs.value();
  const int64_t records = data::Loader(train_loader(), plugins_, 0).size();
  const int64_t per_step = train_loader().batch_size * settings().microbatches;
  constexpr double slack = 1e-6;  // as doubles, 0.29 * 100 is just short of 29
  const int64_t steps = int64_t(epochs * double(records) + slack) / per_step;
  if (steps == 0) {
    throw Error(fmt::format(":epochs {} of {} records is less than one step of {}", epochs, records,
                            per_step),
                train_loader().origin);
  }
  load(steps);
}

void Experiment::count_steps_for_evaluation() {
  count_steps_if_read(
      [&] { return trace_evaluation(*traced_, eval_loader().value().batch_size).piece.inputs; });
}

void Experiment::count_steps_if_read(const std::function<ir::Ids()>& trace) {
  if (settings().steps > 0) return;
  lang::Interpreter& interpreter = traced_->interpreter;
  bool is_read = false;  // inside a pass, the total is a number, which leaves no mark on the graph
  interpreter.on_return = [&](const lang::Value& callee, Id) {
    is_read |= callee.function() != nullptr && *callee.function()->name == "total-steps";
  };
  for (const Id input : trace()) {
    is_read |= input == interpreter.trace.step || input == interpreter.trace.total_steps;
  }
  interpreter.on_return = nullptr;
  if (is_read) count_steps();
}

const Settings& Experiment::settings() const { return traced_->file.settings; }

const std::vector<State>& Experiment::states() const { return traced_->states; }

std::vector<State> Experiment::parameters() const {
  std::vector<State> kept = states();
  std::erase_if(kept, [](const State& state) { return !state.is_parameter; });
  return kept;
}

std::optional<HuggingFace> Experiment::hugging_face() const {
  return hugging_face_of(traced_->interpreter.trace, traced_->file.model.value);
}

const lang::Module& Experiment::module() const { return *traced_->file.module; }

const data::LoaderSpec& Experiment::train_loader() const { return traced_->file.train_loader; }

const std::optional<data::LoaderSpec>& Experiment::eval_loader() const {
  return traced_->file.eval_loader;
}

const std::optional<data::TokenizerSpec>& Experiment::tokenizer() const {
  return traced_->file.tokenizer;
}

ir::Graph Experiment::link_initialization(bool with_parameters) {
  return experiment::link_initialization(*traced_, with_parameters);
}

Program Experiment::link_step() { return experiment::link_step(*traced_); }

void Experiment::share_among(int64_t ranks) {
  expect_even_split(traced_->file, ranks);
  traced_->ranks = ranks;
}

Program Experiment::link_share(Overlap overlap) {
  return experiment::link_share(*traced_, overlap);
}

void Experiment::limit_evaluation_batch(int64_t records) {
  int64_t& batch_size = traced_->file.eval_loader.value().batch_size;
  if (batch_size <= records) return;
  batch_size = records;
  traced_->evaluation = trace_evaluation(*traced_, records);
}

Program Experiment::link_evaluation(int64_t records) {
  const bool is_full = records == eval_loader().value().batch_size;
  return experiment::link_evaluation(
      *traced_, is_full ? *traced_->evaluation : trace_evaluation(*traced_, records));
}

}  // namespace sx::experiment
