#include "core/train/evaluator.hpp"

#include "core/train/signals.hpp"

namespace sx::train {
namespace {

data::LoaderSpec once_in_order(data::LoaderSpec spec) {
  spec.infinite = false;
  spec.shuffle = false;
  return spec;
}

}  // namespace

Evaluator::Evaluator(experiment::Experiment& experiment, host::Plugins& plugins)
    : experiment_(experiment),
      loader_(once_in_order(experiment.eval_loader().value()), plugins,
              experiment.settings().seed) {}

std::optional<Metrics> Evaluator::evaluate(const States& states, int64_t step) {
  std::vector<double> totals;  // a sum and a weight for each metric
  Runner* runner = nullptr;
  const auto finish_batch = [&] {
    const std::vector<float>& values = runner->finish();
    totals.resize(values.size());
    for (size_t i = 0; i < values.size(); ++i) totals[i] += values[i];
  };
  const auto finish_all = [&] {
    while (runner != nullptr && runner->under_way() > 0) finish_batch();
  };

  loader_.rewind();
  bool is_whole = false;
  while (stop_signal() == 0) {
    const data::Batch& batch = loader_.next(loader_.spec().batch_size);
    is_whole = batch.size() == 0;
    if (is_whole) break;
    if (batch.size() < loader_.spec().batch_size) finish_all();
    runner = &runner_for(states, batch.size());
    if (!runner->has_room()) finish_batch();
    runner->start(step, batch);
  }
  finish_all();
  if (!is_whole) return std::nullopt;

  Metrics means;
  for (size_t i = 0; i < totals.size(); i += 2) {
    means.push_back(
        {runner->metric_names()[i / 2], totals[i + 1] > 0 ? totals[i] / totals[i + 1] : 0});
  }
  return means;
}

Runner& Evaluator::runner_for(const States& states, int64_t records) {
  if (!runners_.contains(records)) {
    runners_.try_emplace(records, experiment_.link_evaluation(records), Runner::Kind::evaluation,
                         states, experiment_.settings().seed, 1);
  }
  return runners_.at(records);
}

}  // namespace sx::train
