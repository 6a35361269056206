// Checks the prelude's description of a run, and gives it as a plain struct.
#pragma once

#include "core/experiment/experiment.hpp"
#include "core/lang/value.hpp"

namespace sx::experiment {

// The variable that `defrun` defines.
inline constexpr const char* defrun_name = "%defrun";

Settings to_settings(const lang::Record& run);

}  // namespace sx::experiment
