// The experiment's metrics over its eval-loader.
#pragma once

#include <map>

#include "core/data/loader.hpp"
#include "core/ranks/group.hpp"
#include "core/runs/metrics.hpp"
#include "core/train/runner.hpp"

namespace sx::train {

class Evaluator {
 public:
  // The experiment must have an eval-loader. Ranks take its batches in turn.
  Evaluator(experiment::Experiment& experiment, host::Plugins& plugins, ranks::Group& group);

  const data::Loader& loader() const { return loader_; }

  // The eval-loader's, or the number of its records if that is less.
  int64_t batch_size() const { return batch_size_; }

  // The means over every record, or nothing if a signal asks to stop first. `states` must be the
  // same in every call, and outlive this.
  std::optional<runs::Metrics> evaluate(const weights::States& states, int64_t step);

  // Names a record that is not finite, the first time that a mean is not.
  std::optional<std::string> warning_on(const runs::Metrics& means);

 private:
  Runner& runner_for(const weights::States& states, int64_t records);

  experiment::Experiment& experiment_;
  ranks::Group& group_;
  data::Loader loader_;
  int64_t batch_size_;
  bool has_searched_ = false;
  std::map<int64_t, Runner> runners_;  // the last batch may be short
};

}  // namespace sx::train
