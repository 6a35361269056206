// What a run reports.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sx::runs {

struct Metric {
  std::string name;
  double value = 0;
};

using Metrics = std::vector<Metric>;

// How far a run has come.
struct Result {
  int64_t steps = 0;
  int64_t records = 0;
  double loss = 0;     // of the last step
  Metrics evaluation;  // the latest
};

}  // namespace sx::runs
