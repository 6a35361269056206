// An experiment on a device, a step at a time.
#pragma once

#include "core/data/loader.hpp"
#include "core/ranks/group.hpp"
#include "core/runs/metrics.hpp"
#include "core/train/runner.hpp"

namespace sx::train {

// Gives the states their first values; the parameters take theirs from `weights` if there are any.
// Returns a note on what a partial load left out, or "".
std::string initialize(experiment::Experiment& experiment, const weights::States& states,
                       const std::optional<std::filesystem::path>& weights);

class Trainer {
 public:
  // Goes on from `done`. `working_limit` is as in sx_program. In a launched group, `step` and
  // `loader` are this rank's share.
  Trainer(const experiment::Program& step, const experiment::Settings& settings,
          const weights::States& states, data::Loader& loader, ranks::Group& group,
          int64_t working_limit, runs::Result done);

  // The number of the latest step to start.
  int64_t started() const { return result_.steps + int64_t(runner_.under_way()); }
  bool is_busy() const { return runner_.under_way() > 0 && !runner_.is_broken(); }
  bool has_room() const { return runner_.has_room(); }

  // False, on every rank, once a signal has asked one of them to stop.
  bool start();

  // Waits for the oldest step under way, and returns its metrics. They last until the next call.
  const runs::Metrics& finish();

  // Whether the states are those after the result's last step.
  bool has_sound_states() const { return runner_.under_way() == 0 && !runner_.is_broken(); }

  const runs::Result& result() const { return result_; }
  host::Plan profile() { return runner_.profile(); }

 private:
  Runner runner_;
  data::Loader& loader_;
  ranks::Group& group_;
  int64_t records_per_step_;
  runs::Metrics metrics_;
  runs::Result result_;
};

}  // namespace sx::train
