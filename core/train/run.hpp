// A whole run: from an experiment to its weights, metrics and folder.
#pragma once

#include "core/base/clock.hpp"
#include "core/experiment/experiment.hpp"
#include "core/ranks/group.hpp"
#include "core/train/options.hpp"
#include "core/train/progress.hpp"

namespace sx::train {

struct Outcome {
  runs::Result result;
  int64_t steps_taken = 0;            // by this process
  int signal = 0;                     // that stopped the run early
  std::optional<host::Plan> profile;  // of the training step
};

// Resumes where it can. However it ends, the steps that were done are kept in the folder.
Outcome run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
            ranks::Group& group, Progress& progress, Phases& phases);

}  // namespace sx::train
