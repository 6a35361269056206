#include "core/train/keeper.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/base/clock.hpp"
#include "core/host/plugins.hpp"
#include "core/train/memory.hpp"

namespace sx::train {
namespace {

namespace fs = std::filesystem;

constexpr double seconds_between_checkpoints = 600;

// Files are hashed a part at a time, so that neither a start nor a checkpoint waits long for them.
constexpr int64_t bytes_hashed_at_start = 8 << 20;
constexpr int64_t bytes_hashed_at_checkpoint = 256 << 20;
constexpr double share_of_time_for_hashing = 0.02;

// A terminal, or /dev/null, can take any number of sinks.
bool is_one_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  if (is_character_file(a, absent)) return false;
  const fs::path resolved = weakly_canonical(absolute(a), absent);
  return equivalent(a, b, absent) ||
         (!resolved.empty() && resolved == weakly_canonical(absolute(b), absent));
}

bool holds_something(const fs::path& path) {
  std::error_code absent_or_a_stream;
  return !fs::is_empty(path, absent_or_a_stream) && !absent_or_a_stream;
}

}  // namespace

Keeper::Keeper(runs::Manifest manifest, const Options& options, host::Plugins& plugins,
               Progress& progress)
    : manifest_(std::move(manifest)), options_(options), plugins_(plugins), progress_(progress) {
  if (options.keeps_folder) {
    std::optional<fs::path> path = options.folder;
    if (!path && !options.fresh) {
      const runs::Unfinished unfinished = find_unfinished(manifest_);
      path = unfinished.same;
      if (!path && !unfinished.other.empty())
        progress_.note("note: starting anew, not resuming " + unfinished.other);
    }
    folder_.emplace(path.value_or(runs::new_run_path(options.file)));
    if (folder_->held() && !options.fresh) {
      earlier_ = &*folder_->held();
      check_same_run();
    }
  }
  check_sinks();
}

void Keeper::check_same_run() {
  runs::Identity& identity = manifest_.identity;
  if (options_.changed_data) swap_data(identity, new_data_.emplace(earlier_->identity));
  std::vector<std::string> lines = differences(identity, earlier_->identity);
  const bool differs_in_more_than_weights = !lines.empty();
  if (!differs_in_more_than_weights) {
    lines = weight_differences(identity, earlier_->identity);
    if (!lines.empty() && !finished() && !folder_->checkpoints().empty()) {
      progress_.note("note: the checkpoint wins over these " + lines[0]);
      identity.weights = earlier_->identity.weights;
      manifest_.settings.weights = earlier_->settings.weights;
      return;
    }
  }
  if (!lines.empty()) {
    runs::Identity with_old_data = identity;
    runs::Identity earlier = earlier_->identity;
    swap_data(with_old_data, earlier);
    if (differs_in_more_than_weights && differences(with_old_data, earlier_->identity).empty())
      lines.emplace_back("if you have repaired the data, add --changed-data to go on");
    refuse(fmt::format("holds another run, and this one differs:\n  {}", fmt::join(lines, "\n  ")));
  }
}

void Keeper::check_sinks() {
  for (const auto& [name, destination] : options_.sinks) {
    plugins_.sink(name);
    const bool is_log = name == "jsonl" && destination.filename() == "metrics.jsonl";
    const bool is_ours = folder_ && folder_->reserves(destination);
    if (is_ours && !is_log) {
      throw UsageError(fmt::format("--metrics: the run itself writes {}", destination.string()));
    }
    if (!is_ours && runs::belongs_to_a_run(destination)) {
      throw UsageError(fmt::format("--metrics: {} belongs to another run; name another file",
                                   destination.string()));
    }
    for (const SinkChoice& other : options_.sinks) {
      if (other.name == name || !is_one_file(destination, other.destination)) continue;
      throw UsageError(fmt::format("--metrics: {} and {} cannot both write {}", name, other.name,
                                   destination.string()));
    }
  }
}

void Keeper::refuse(const std::string& problem) const {
  throw Error(fmt::format("{} {}\n  give --out another folder, or add --fresh to start again",
                          folder_->path().string(), problem));
}

std::optional<runs::Result> Keeper::finished() const {
  if (earlier_ == nullptr || earlier_->status != runs::Status::finished ||
      earlier_->result.steps != manifest_.last_step) {
    return std::nullopt;
  }
  return earlier_->result;
}

void Keeper::fill_new_sinks() {
  for (const auto& [name, destination] : options_.sinks) {
    if (folder_->reserves(destination)) continue;
    if (holds_something(destination)) {
      progress_.note(destination.string() + " is not empty, so it is left as it is");
    } else {
      sinks_.open(plugins_.sink(name), destination);
    }
  }
  sinks_.replay(folder_->metrics_path());
}

std::optional<runs::Bookmark> Keeper::resume(const weights::States& states) {
  if (earlier_ == nullptr) return std::nullopt;
  const std::vector<int64_t> steps = folder_->checkpoints();
  for (const int64_t step : steps) {
    if (step > manifest_.last_step) {
      refuse(fmt::format("is already at step {}, past step {}", step, manifest_.last_step));
    }
    try {
      runs::Bookmark bookmark = runs::load_checkpoint(folder_->checkpoint_path(step), states);
      manifest_.result = bookmark.result;
      saved_step_ = step;
      progress_.note(fmt::format("resuming {} after step {}", folder_->path().string(),
                                 bookmark.result.steps));
      return bookmark;
    } catch (const runs::DamagedCheckpoint& damage) {
      progress_.note(fmt::format("warning: {}", damage.what()));
    }
  }
  if (!steps.empty() || earlier_->result.steps > 0)
    refuse("has no sound checkpoint to resume from");
  return std::nullopt;
}

// Otherwise a full disk would show only at the first checkpoint, and cost the training before it.
void Keeper::check_room(const weights::States& states) const {
  const int64_t checkpoints = saved_step_ < manifest_.last_step ? 1 : 0;
  int64_t needed = 0;
  for (const experiment::State& state : states.list) {
    needed += state.type.bytes() * (checkpoints + (state.is_parameter ? 1 : 0));
  }
  std::error_code unknown;  // some file systems give no size
  const fs::space_info disk = fs::space(folder_->path(), unknown);
  if (unknown || disk.capacity == 0 || std::cmp_less_equal(needed, disk.available)) return;
  throw Error(
      fmt::format("a checkpoint and the weights need {} in {}, but its disk has {} free\n"
                  "  make room, or give --out a folder on another disk",
                  size_text(needed), folder_->path().string(), size_text(int64_t(disk.available))));
}

void Keeper::begin(const weights::States& states) {
  if (folder_) {
    folder_->open();
    check_room(states);
    if (folder_->held() && earlier_ == nullptr) {
      progress_.note("moved the earlier run to " + folder_->set_aside().string());
    }
    hash_files(manifest_.identity, bytes_hashed_at_start, 0);
    folder_->write(manifest_);
  }
  for (const auto& [name, destination] : options_.sinks) {
    if (!folder_ || !folder_->reserves(destination)) sinks_.open(plugins_.sink(name), destination);
  }
  saved_at_ = elapsed_seconds();
  if (!folder_) return;
  const int64_t step = manifest_.result.steps;
  log_ = &sinks_.open_log(folder_->metrics_path(), step);
  if (log_->kept_step() < step) {
    progress_.note(fmt::format("warning: {} has lost steps {} to {}",
                               folder_->metrics_path().string(), log_->kept_step() + 1, step));
  }
}

bool Keeper::is_checkpoint_due(int64_t step, double now) const {
  if (!folder_) return false;
  const int64_t every = manifest_.settings.checkpoint_every;
  return step == manifest_.last_step ||
         (every > 0 ? step % every == 0 : now - saved_at_ >= seconds_between_checkpoints);
}

void Keeper::checkpoint(const weights::States& states, const runs::Result& result,
                        data::Loader& loader) {
  if (result.steps == saved_step_) return;
  log_->sync();  // first, so that no checkpoint is ever ahead of the log
  runs::save_checkpoint(folder_->checkpoint_path(result.steps), states,
                        {result, loader.position(result.records)}, manifest_.model_settings);
  for (const int64_t step : folder_->checkpoints()) {
    const bool is_kept = step == result.steps || (step == saved_step_ && !new_data_);
    if (!is_kept) fs::remove(folder_->checkpoint_path(step));
  }
  if (new_data_) swap_data(manifest_.identity, *new_data_);
  new_data_.reset();
  saved_step_ = result.steps;
  manifest_.result = result;
  hash_files(manifest_.identity, bytes_hashed_at_checkpoint,
             share_of_time_for_hashing * (elapsed_seconds() - saved_at_));
  folder_->write(manifest_);
  saved_at_ = elapsed_seconds();
}

void Keeper::end(runs::Status status, const weights::States& states, const runs::Result& result,
                 data::Loader& loader) {
  if (result.steps == 0) return;
  if (folder_) {
    checkpoint(states, result, loader);
    weights::save_weights(folder_->weights_path(), states, result.steps, manifest_.model_settings);
    log_->sync();
  }
  // Before the run is marked finished, since nothing is written again after that.
  if (status != runs::Status::failed) sinks_.commit();
  if (folder_) {
    manifest_.status = status;
    manifest_.result = result;
    folder_->write(manifest_);
    progress_.note(fmt::format("saved step {} in {}", result.steps, folder_->path().string()));
  }
  sinks_.flush();
}

void Keeper::abandon() {
  manifest_.status = runs::Status::failed;
  if (folder_) folder_->write(manifest_);
  sinks_.flush();
}

}  // namespace sx::train
