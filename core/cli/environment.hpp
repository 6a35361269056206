// Defaults that come from the environment variables.
#pragma once

#include <string>

namespace sx::cli {

std::string default_device();

// "" to keep no kernels.
std::string cache_folder();

// Expands a leading ~/, which shells leave alone in --out=~/run and in jsonl:~/metrics.
std::string with_home(const std::string& path);

bool stderr_is_terminal();
bool stderr_takes_colour();

}  // namespace sx::cli
