// A run's metrics.jsonl.
#pragma once

#include <sexpgpu/abi.h>

#include <functional>

#include "core/runs/metrics.hpp"
#include "support/file.hpp"

namespace sx::runs {

// Calls `visit` for each line. A last line that is cut short is skipped, since a run may be writing
// it; any other that is not metrics is an Error.
void read_metrics(const std::filesystem::path& path,
                  const std::function<void(int64_t step, const Metrics&)>& visit);

class MetricsLog {
 public:
  // Keeps only the lines up to the training of `step`.
  MetricsLog(const std::filesystem::path& path, int64_t step);

  // That of the last line kept, or 0.
  int64_t kept_step() const { return kept_step_; }

  void write(const sx_metrics& metrics);

  // If these fail, the file is as it was, and they can be tried again.
  void flush();
  void sync();

 private:
  support::File file_;
  size_t size_ = 0;
  int64_t kept_step_ = 0;
  std::string pending_;
};

}  // namespace sx::runs
