// What each command does.
#pragma once

#include "core/cli/arguments.hpp"

namespace sx::cli {

// Prints the command's results and returns the exit status, or throws.
int execute(const Arguments& arguments);

}  // namespace sx::cli
