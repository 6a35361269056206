// What run.json says about a run.
#pragma once

#include <map>

#include "core/experiment/experiment.hpp"
#include "core/train/metrics.hpp"

namespace sx::train {

// All that decides a run's result, by the name that a message gives each part.
using Identity = std::map<std::string, std::string>;

enum class Status { running, finished, interrupted, failed };

struct Manifest {
  std::string file;
  std::vector<std::string> overrides;
  std::string device;
  uint32_t threads = 0;
  experiment::Settings settings;
  Identity identity;
  Status status = Status::running;
  Result result;
};

std::string to_json(const Manifest& manifest);

// Only the identity, status and result are read. Nothing if the text is not a run's.
std::optional<Manifest> parse_manifest(std::string_view text);

}  // namespace sx::train
