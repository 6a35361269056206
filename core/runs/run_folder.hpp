// The folder that keeps a run.
#pragma once

#include "core/runs/manifest.hpp"
#include "support/file.hpp"

namespace sx::runs {

// A path such as runs/minimal-20270102-174917-4821: the time, and the process that took it.
std::filesystem::path new_run_path(const std::filesystem::path& experiment_file);

// Runs under runs/ that stopped short, and are not running now.
struct Unfinished {
  std::optional<std::filesystem::path> same;  // the latest of the same command
  std::string other;                          // the file's latest run, and a way that it differs
};

Unfinished find_unfinished(const Manifest& wanted);

// Whether `file` is one that a run writes itself, in a folder that holds a run.
bool belongs_to_a_run(const std::filesystem::path& file);

class RunFolder {
 public:
  // Locks the folder if it exists, and changes nothing. Throws an Error if it is in use, or holds
  // files but no run.
  explicit RunFolder(std::filesystem::path path);

  // A new run that ends with no step done leaves nothing behind.
  ~RunFolder();

  // The run that was there.
  const std::optional<Manifest>& held() const { return held_; }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path metrics_path() const { return path_ / "metrics.jsonl"; }
  std::filesystem::path weights_path() const { return path_ / "model.safetensors"; }
  std::filesystem::path checkpoint_path(int64_t step) const;

  // The steps that have one, the latest first.
  std::vector<int64_t> checkpoints() const;

  // Whether a run writes `file` itself.
  bool reserves(const std::filesystem::path& file) const;

  // Makes the folder ready to be written, and clears away what a killed run left half done.
  void open();

  // Moves the run that was there into a new folder inside this one, and returns that.
  std::filesystem::path set_aside();

  void write(const Manifest& manifest) const;

 private:
  void lock();

  std::filesystem::path path_;
  std::vector<std::filesystem::path> created_;  // folders, innermost first
  std::optional<support::File> lock_;
  std::optional<Manifest> held_;
  bool is_open_ = false;
};

}  // namespace sx::runs
