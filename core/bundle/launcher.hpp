// The shell scripts that start a bundle's executable.
#pragma once

#include "core/bundle/bundle.hpp"

namespace sx::bundle {

// run.sh.
std::string launcher(const Contents& contents, const Options& options);

// Checks the experiment with nothing but the bundle in `folder`, and prints its executable's
// version.
std::string rehearsal(const Contents& contents, const Options& options, const fs::path& folder);

}  // namespace sx::bundle
