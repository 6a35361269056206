// Checkpoints: safetensors files that hold every state, and how far the run has come.
#pragma once

#include "core/base/error.hpp"
#include "core/runs/metrics.hpp"
#include "core/weights/states.hpp"

namespace sx::runs {

struct Bookmark {
  Result result;  // without its evaluation
  std::string data_position;
};

struct DamagedCheckpoint : Error {
  using Error::Error;
};

// The file appears whole or not at all.
void save_checkpoint(const std::filesystem::path& path, const weights::States& states,
                     const Bookmark& bookmark, const experiment::ModelSettings& settings = {});

// Loads nothing, and throws a DamagedCheckpoint, unless the file is sound and is for these states.
Bookmark load_checkpoint(const std::filesystem::path& path, const weights::States& states);

}  // namespace sx::runs
