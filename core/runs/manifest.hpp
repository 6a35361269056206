// What run.json says about a run.
#pragma once

#include "core/runs/identity.hpp"
#include "core/runs/metrics.hpp"

namespace sx::runs {

enum class Status { running, finished, interrupted, failed };

struct Manifest {
  std::string file;
  std::vector<std::string> overrides;
  experiment::ModelSettings model_settings;  // for the weights, not for run.json
  std::string device;
  uint32_t threads = 0;
  int64_t ranks = 1;
  int64_t last_step = 0;
  experiment::Settings settings;
  Identity identity;
  Status status = Status::running;
  Result result;  // as far as it is saved
};

std::string to_json(const Manifest& manifest);

// Reads only what resuming needs. Nothing if the text is not a run's.
std::optional<Manifest> parse_manifest(std::string_view text);

}  // namespace sx::runs
