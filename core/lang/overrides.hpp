// The command line's --set.
#pragma once

#include "core/lang/modules.hpp"

namespace sx::lang {

// Evaluates the user's file, with each NAME=VALUE in place of a top-level defvar's value.
const Module& load_with_overrides(Modules& modules, const std::string& file,
                                  const std::vector<std::string>& overrides);

}  // namespace sx::lang
