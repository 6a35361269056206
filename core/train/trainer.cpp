#include "core/train/trainer.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/train/clock.hpp"
#include "core/train/signals.hpp"

namespace sx::train {

void initialize(experiment::Experiment& experiment, const States& states,
                const std::optional<std::filesystem::path>& weights) {
  if (weights) load_weights(*weights, states);
  std::vector<void*> outputs;
  for (size_t i = 0; i < states.list.size(); ++i) {
    if (!weights || !states.list[i].is_parameter) outputs.push_back(states.buffers[i].get());
  }
  if (outputs.empty()) return;

  host::Device& device = states.device;
  const host::Executable executable = device.compile(experiment.link_initialization(!weights));
  const host::Buffer seed = device.allocate(sizeof(int64_t));
  device.upload(seed, &experiment.settings().seed, sizeof(int64_t));
  device.execute(executable, {seed.get()}, outputs);
  if (const auto fault = device.synchronize()) {
    throw Error(fmt::format("initialisation: {}: {}", fault->message, fault->value), fault->origin);
  }
}

Trainer::Trainer(const experiment::Program& step, const experiment::Settings& settings,
                 const States& states, data::Loader& loader)
    : runner_(step, Runner::Kind::training, states, settings.seed, settings.microbatches),
      loader_(loader),
      records_per_step_(settings.microbatches * loader.spec().batch_size) {
  for (const std::string& name : step.metrics) metrics_.push_back({name});
  metrics_.push_back({"time/elapsed-s"});
  metrics_.push_back({"counter/records"});
}

const Metrics& Trainer::step() {
  const data::Batch& batch = loader_.next(records_per_step_);
  if (batch.size() < records_per_step_) {
    throw Error(fmt::format("step {} needs {} records, but the loader has only {} of its {} left; "
                            "add `:infinite true` to repeat them, or take fewer steps",
                            result_.steps + 1, records_per_step_, batch.size(),
                            result_.records + batch.size()),
                loader_.spec().origin);
  }
  const std::vector<float>& values = runner_.run(result_.steps + 1, batch);
  result_.steps += 1;
  result_.records += records_per_step_;
  for (size_t i = 0; i < values.size(); ++i) {
    metrics_[i].value = values[i];
    if (metrics_[i].name == std::string_view("train/loss")) result_.loss = values[i];
  }
  metrics_[values.size()].value = elapsed_seconds();
  metrics_[values.size() + 1].value = double(result_.records);
  return metrics_;
}

std::optional<Metrics> Evaluator::evaluate(int64_t step) {
  const int64_t batch_size = loader_.spec().batch_size;
  std::vector<double> totals;  // a sum and a weight for each metric
  loader_.start_epoch(0);
  while (true) {
    if (stop_signal() != 0) return std::nullopt;
    const data::Batch& batch = loader_.next(batch_size);
    if (batch.size() == 0) break;
    const std::vector<float>& values = runner_for(batch.size()).run(step, batch);
    totals.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) totals[i] += values[i];
  }
  Metrics means;
  for (size_t i = 0; i < totals.size(); i += 2) {
    const std::string& name = runners_.begin()->second.metric_names()[i / 2];
    means.push_back({name, totals[i + 1] > 0 ? totals[i] / totals[i + 1] : 0});
  }
  return means;
}

Runner& Evaluator::runner_for(int64_t records) {
  if (!runners_.contains(records)) {
    runners_.try_emplace(records, experiment_.link_evaluation(records), Runner::Kind::evaluation,
                         states_, experiment_.settings().seed, 1);
  }
  return runners_.at(records);
}

}  // namespace sx::train
