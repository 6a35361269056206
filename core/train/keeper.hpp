// Keeps a run's work: its metrics and, if it has a folder, its checkpoints and weights.
#pragma once

#include "core/runs/checkpoint.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/sinks.hpp"
#include "core/train/options.hpp"
#include "core/train/progress.hpp"

namespace sx::train {

class Keeper {
 public:
  // Finds the folder, and throws an Error if it holds another run. Nothing is written until
  // `begin`.
  Keeper(runs::Manifest manifest, const Options& options, host::Plugins& plugins,
         Progress& progress);

  const std::filesystem::path& folder() const { return folder_.value().path(); }

  // The result, if the folder already holds all of this run.
  std::optional<runs::Result> finished() const;

  // For a finished run: writes its metrics to the sinks that have nothing yet.
  void fill_new_sinks();

  // Loads the latest sound checkpoint, if the run has any.
  std::optional<runs::Bookmark> resume(const weights::States& states);

  // Throws an Error if the disk has no room for what the run must keep.
  void begin(const weights::States& states);

  // `now` is in seconds.
  void write(int64_t step, const runs::Metrics& metrics, double now) {
    sinks_.write(step, metrics, now);
  }

  bool is_checkpoint_due(int64_t step, double now) const;
  void checkpoint(const weights::States& states, const runs::Result& result, data::Loader& loader);

  // Saves all that is not yet saved.
  void end(runs::Status status, const weights::States& states, const runs::Result& result,
           data::Loader& loader);

  // For a failure that leaves nothing fit to save.
  void abandon();

 private:
  void check_same_run();
  void check_sinks();
  void check_room(const weights::States& states) const;
  [[noreturn]] void refuse(const std::string& problem) const;

  runs::Manifest manifest_;
  const Options& options_;
  host::Plugins& plugins_;
  Progress& progress_;
  std::optional<runs::RunFolder> folder_;
  const runs::Manifest* earlier_ = nullptr;  // the run in the folder that this one goes on with
  runs::Sinks sinks_;  // after the folder, so that they close before it is tidied
  runs::MetricsLog* log_ = nullptr;
  // Holds changed loaders and files. The manifest names the old ones while any checkpoint points
  // into them.
  std::optional<runs::Identity> new_data_;
  int64_t saved_step_ = 0;
  double saved_at_ = 0;
};

}  // namespace sx::train
