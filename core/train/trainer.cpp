#include "core/train/trainer.hpp"

#include <fmt/core.h>

#include "core/base/clock.hpp"
#include "core/base/error.hpp"
#include "core/base/signals.hpp"

namespace sx::train {
namespace {

void compute_first_values(experiment::Experiment& experiment, const weights::States& states,
                          bool with_parameters) {
  host::Device& device = states.device;
  const host::Buffer seed = device.allocate(sizeof(int64_t));
  std::vector<void*> inputs{seed.get()};
  std::vector<void*> outputs;
  for (size_t i = 0; i < states.list.size(); ++i) {
    const bool is_given = !with_parameters && states.list[i].is_parameter;
    (is_given ? inputs : outputs).push_back(states.buffers[i].get());
  }
  if (outputs.empty()) return;

  const host::Executable executable =
      device.compile(experiment.link_initialization(with_parameters));
  device.upload(seed, &experiment.settings().seed, sizeof(int64_t));
  device.execute(executable, inputs, outputs);
  if (const auto fault = device.synchronize()) {
    throw Error(fmt::format("initialisation: {}: {}", fault->message, fault->value), fault->origin);
  }
}

}  // namespace

std::string initialize(experiment::Experiment& experiment, const weights::States& states,
                       const std::optional<std::filesystem::path>& weights) {
  if (!weights) {
    compute_first_values(experiment, states, true);
    return "";
  }
  weights::StoredWeights stored(*weights, experiment, experiment.settings().partial);
  const std::string& left_out = stored.left_out();
  if (!left_out.empty()) compute_first_values(experiment, states, true);
  weights::load_weights(stored, states);
  compute_first_values(experiment, states, false);
  return left_out.empty() ? "" : fmt::format("loaded part of {}:{}", weights->string(), left_out);
}

Trainer::Trainer(const experiment::Program& step, const experiment::Settings& settings,
                 const weights::States& states, data::Loader& loader, ranks::Group& group,
                 int64_t working_limit, runs::Result done)
    : runner_(step, Runner::Kind::training, states, settings.seed,
              settings.microbatches / group.size(), working_limit),
      loader_(loader),
      group_(group),
      records_per_step_(settings.microbatches * loader.spec().batch_size),
      result_(std::move(done)) {
  if (group.is_launched())
    runner_.set_first_turn(settings.microbatches / group.size() * group.rank());
  for (const std::string& name : step.metrics) metrics_.push_back({name});
  metrics_.push_back({"time/elapsed-s"});
  metrics_.push_back({"counter/records"});
}

bool Trainer::start() {
  if (group_.signal() != 0) return false;
  const int signal = stop_signal();
  const data::Batch& batch = loader_.next(signal == 0 ? records_per_step_ / group_.size() : 0);
  const int64_t records = group_.meet(batch.size(), signal);
  if (group_.signal() != 0) return false;
  if (records < records_per_step_) {
    throw Error(fmt::format("step {} needs {} records, but the loader has only {} of its {} left; "
                            "add `:infinite true` to repeat them, or take fewer steps",
                            started() + 1, records_per_step_, records,
                            started() * records_per_step_ + records),
                loader_.spec().origin);
  }
  runner_.start(started() + 1, batch);
  return true;
}

const runs::Metrics& Trainer::finish() {
  const std::vector<float>& values = runner_.finish();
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

}  // namespace sx::train
