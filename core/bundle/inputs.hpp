// The user's files that an experiment reads.
#pragma once

#include "core/bundle/bundle.hpp"
#include "core/experiment/experiment.hpp"

namespace sx::bundle {

// Adds its source, data and weights, laid out so that their names for each other still hold, and
// loads the plugins that read them. `file`, from which it was loaded, must be a relative path.
void add_inputs(Contents& contents, const fs::path& file, const experiment::Experiment& experiment,
                host::Plugins& plugins, const Options& options);

}  // namespace sx::bundle
