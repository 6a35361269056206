// The folder that keeps a run.
#pragma once

#include "core/train/manifest.hpp"
#include "support/file.hpp"

namespace sx::train {

// A path such as runs/minimal-20270102-174917-4821: the time, and the process that took it.
std::filesystem::path new_run_path(const std::filesystem::path& experiment_file);

class RunFolder {
 public:
  // Creates and locks the folder. Throws an Error unless it is empty, or holds this same run,
  // finished.
  RunFolder(std::filesystem::path path, const Identity& identity);

  // A run that ends with no step done leaves nothing behind, so that its command can be repeated.
  ~RunFolder();

  const std::optional<Result>& finished() const { return finished_; }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path metrics_path() const { return path_ / "metrics.jsonl"; }
  std::filesystem::path weights_path() const { return path_ / "model.safetensors"; }

  // Whether a run writes `file` itself, other than as metrics.
  bool reserves(const std::filesystem::path& file) const;

  void write(const Manifest& manifest) const;

 private:
  std::filesystem::path manifest_path() const { return path_ / "run.json"; }
  Result result_of_same_run(const Identity& identity) const;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> created_;  // folders, innermost first
  support::File lock_;
  std::optional<Result> finished_;
};

}  // namespace sx::train
