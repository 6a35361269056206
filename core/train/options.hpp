// What the command line asks of a run.
#pragma once

#include <filesystem>

#include "core/host/device.hpp"

namespace sx::train {

struct SinkChoice {
  std::string name;
  std::filesystem::path destination;
};

struct Options {
  std::filesystem::path file;  // with `overrides`, only to be recorded
  std::vector<std::string> overrides;
  std::string backend;
  host::DeviceOptions device;
  int64_t local_ranks = 1;  // on this machine, this one included
  std::optional<int64_t> memory_limit;
  std::optional<int64_t> last_step;              // else defrun's
  std::optional<std::filesystem::path> weights;  // else defrun's
  bool keeps_folder = true;
  std::optional<std::filesystem::path> folder;  // else one under runs/
  bool fresh = false;                           // starts again, whatever could be resumed
  bool changed_data = false;                    // resumes though the data files differ
  std::vector<SinkChoice> sinks;
};

}  // namespace sx::train
