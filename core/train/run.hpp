// A whole run: from an experiment to its weights, metrics and folder.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"
#include "core/train/clock.hpp"
#include "core/train/progress.hpp"

namespace sx::train {

struct SinkChoice {
  std::string name;
  std::filesystem::path destination;
};

struct Options {
  std::filesystem::path file;  // with `overrides`, only to be recorded
  std::vector<std::string> overrides;
  std::string backend;
  host::DeviceOptions device;
  std::optional<int64_t> last_step;              // else defrun's
  std::optional<std::filesystem::path> weights;  // else defrun's
  std::optional<std::filesystem::path> folder;   // else nothing is kept
  std::vector<SinkChoice> sinks;
};

struct Outcome {
  Result result;
  int signal = 0;                     // that stopped the run early
  std::optional<host::Plan> profile;  // of the training step
};

// However it ends, the steps that were done are kept in the folder.
Outcome run(experiment::Experiment& experiment, host::Plugins& plugins, const Options& options,
            Progress& progress, Phases& phases);

}  // namespace sx::train
