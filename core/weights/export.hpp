// Trained weights, in the form that Hugging Face's transformers loads.
#pragma once

#include "core/experiment/experiment.hpp"

namespace sx::weights {

// Writes config.json and model.safetensors into `folder`. It is an Error if either is there.
void export_to_transformers(const experiment::Experiment& experiment, host::Plugins& plugins,
                            const std::filesystem::path& weights,
                            const std::filesystem::path& folder);

}  // namespace sx::weights
