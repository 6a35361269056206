// All that decides a run's result, to tell one run from another.
#pragma once

#include <map>

#include "core/data/loader.hpp"
#include "core/experiment/experiment.hpp"
#include "core/runs/fingerprint.hpp"

namespace sx::runs {

// Each is by the name that a message gives it.
struct Identity {
  std::map<std::string, std::string> settings;  // in words
  std::map<std::string, std::string> graphs;    // as digests
  std::vector<Fingerprint> data;
  std::vector<Fingerprint> weights;  // that it starts from
};

Identity identify(experiment::Experiment& experiment, const experiment::Settings& settings,
                  const experiment::Program& step, const std::vector<const data::Loader*>& loaders);

// A line for each way in which `now` differs, but for its weights. Files that are the same take
// over their hashes.
std::vector<std::string> differences(Identity& now, const Identity& earlier);
std::vector<std::string> weight_differences(Identity& now, const Identity& earlier);

// Exchanges the loaders and their files.
void swap_data(Identity& a, Identity& b);

// Hashes the files that can be finished within `bytes`, and others for `seconds` or until a signal.
void hash_files(Identity& identity, int64_t bytes, double seconds);

}  // namespace sx::runs
