// Defaults that come from the environment variables.
#pragma once

#include <string>

namespace sx::cli {

std::string default_device();

// "" to keep no kernels.
std::string cache_folder();

bool stderr_is_terminal();
bool stderr_takes_colour();

}  // namespace sx::cli
