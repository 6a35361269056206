// An experiment on a device, a step at a time.
#pragma once

#include <map>

#include "core/data/loader.hpp"
#include "core/train/metrics.hpp"
#include "core/train/runner.hpp"

namespace sx::train {

// Gives the states their first values; the parameters take theirs from `weights` if there are any.
void initialize(experiment::Experiment& experiment, const States& states,
                const std::optional<std::filesystem::path>& weights);

class Trainer {
 public:
  Trainer(const experiment::Program& step, const experiment::Settings& settings,
          const States& states, data::Loader& loader);

  // Takes the next step, and returns its metrics. They last until the next call.
  const Metrics& step();

  const Result& result() const { return result_; }
  host::Plan profile() { return runner_.profile(); }

 private:
  Runner runner_;
  data::Loader& loader_;
  int64_t records_per_step_;
  Metrics metrics_;
  Result result_;
};

class Evaluator {
 public:
  // `loader` must be finite.
  Evaluator(experiment::Experiment& experiment, const States& states, data::Loader& loader)
      : experiment_(experiment), states_(states), loader_(loader) {}

  // The means over every record, or nothing if a signal asks to stop first.
  std::optional<Metrics> evaluate(int64_t step);

 private:
  Runner& runner_for(int64_t records);

  experiment::Experiment& experiment_;
  const States& states_;
  data::Loader& loader_;
  std::map<int64_t, Runner> runners_;  // the last batch may be short
};

}  // namespace sx::train
