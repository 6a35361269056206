#include "core/train/evaluator.hpp"

#include <cmath>
#include <utility>

#include "core/base/signals.hpp"
#include "core/data/not_finite.hpp"
#include "core/experiment/traced.hpp"

namespace sx::train {
namespace {

data::LoaderSpec once_in_order(data::LoaderSpec spec) {
  spec.infinite = false;
  spec.shuffle = false;
  return spec;
}

int64_t first_batch_size(data::Loader& loader) {
  const int64_t full = loader.spec().batch_size;
  const std::optional<int64_t> records = loader.known_size();
  return records ? std::min(*records, full) : loader.next(full).size();
}

}  // namespace

Evaluator::Evaluator(experiment::Experiment& experiment, host::Plugins& plugins,
                     ranks::Group& group)
    : experiment_(experiment),
      group_(group),
      loader_(once_in_order(experiment.eval_loader().value()), plugins, experiment.settings().seed),
      batch_size_(first_batch_size(loader_)) {
  loader_.take_share({group.size(), group.rank(), loader_.spec().batch_size});
}

std::optional<runs::Metrics> Evaluator::evaluate(const weights::States& states, int64_t step) {
  const std::vector<std::string>& names = experiment_.traced().evaluation->metrics;
  std::vector<double> totals(2 * names.size());  // a sum and a weight for each term
  Runner* runner = nullptr;
  const auto finish_batch = [&] {
    const std::vector<float>& values = runner->finish();
    for (size_t i = 0; i < values.size(); ++i) totals[i] += values[i];
  };
  const auto finish_all = [&] {
    while (runner != nullptr && runner->under_way() > 0) finish_batch();
  };

  loader_.rewind();
  for (int64_t number = group_.rank();; number += group_.size()) {
    const data::Batch& batch = loader_.next(batch_size_);
    if (group_.meet(batch.size(), stop_signal()) == 0 || group_.signal() != 0) break;
    if (batch.size() == 0) continue;
    if (batch.size() < batch_size_) finish_all();
    runner = &runner_for(states, batch.size());
    if (!runner->has_room()) finish_batch();
    runner->set_first_turn(number * batch_size_);
    runner->start(step, batch);
  }
  finish_all();
  if (group_.signal() != 0) return std::nullopt;

  const std::vector<double> all = group_.gather(totals);
  std::ranges::fill(totals, 0);
  for (size_t i = 0; i < all.size(); ++i) totals[i % totals.size()] += all[i];
  runs::Metrics means;
  for (size_t i = 0; i < totals.size(); i += 2) {
    const std::string name = "eval/" + names[i / 2];
    if (means.empty() || means.back().name != name) means.push_back({name, 0});
    if (totals[i + 1] > 0) means.back().value += totals[i] / totals[i + 1];
  }
  return means;
}

std::optional<std::string> Evaluator::warning_on(const runs::Metrics& means) {
  const auto is_finite = [](const runs::Metric& mean) { return std::isfinite(mean.value); };
  if (std::ranges::all_of(means, is_finite) || std::exchange(has_searched_, true)) return {};
  loader_.rewind();
  const std::string record = find_not_finite(loader_, INT64_MAX);
  return record.empty() ? std::nullopt
                        : std::optional("warning: in the evaluation's data, " + record);
}

Runner& Evaluator::runner_for(const weights::States& states, int64_t records) {
  if (!runners_.contains(records)) {
    runners_.try_emplace(records, experiment_.link_evaluation(records), Runner::Kind::evaluation,
                         states, experiment_.settings().seed, 1);
  }
  return runners_.at(records);
}

}  // namespace sx::train
