// A back end's plan as text.
#pragma once

#include "core/host/device.hpp"

namespace sx::report {

// Each kernel in the order that they run, with its source lines and any code.
std::string kernels_text(const host::Plan& plan);

// The time of each kernel over `steps` steps: equal ones folded, the slowest first.
std::string profile_text(const host::Plan& plan, int64_t steps);

}  // namespace sx::report
