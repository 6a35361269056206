// Shows how a run is going.
#pragma once

#include <cstdio>

#include "core/runs/metrics.hpp"

namespace sx::train {

// "42 s", "3 min 20 s", "5 h 07 min"
std::string duration_text(double seconds);

class Progress {
 public:
  // Without `as_bar`, it writes a plain line now and then. Without a stream, nothing.
  Progress(std::FILE* stream, bool as_bar, bool colour)
      : stream_(stream), as_bar_(as_bar), colour_(colour) {}
  ~Progress() { clear(); }

  // `now` is in seconds.
  void step(const runs::Result& result, int64_t last_step, double now);
  void evaluation(int64_t step, const runs::Metrics& metrics);
  void note(const std::string& line);
  void clear();

 private:
  std::string bar(double fraction) const;
  void put(const std::string& text);

  std::FILE* stream_;
  bool as_bar_;
  bool colour_;
  bool bar_is_shown_ = false;
  int64_t first_step_ = 0;  // of this process
  double first_step_end_ = 0;
  double next_update_ = 0;
};

}  // namespace sx::train
