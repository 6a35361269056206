// The mistakes in a loader that show without its files.
#pragma once

#include "core/data/spec.hpp"

namespace sx::data {

// Throws an Error if a field is not one that its source can give, or a mixture is misplaced.
void check(const LoaderSpec& loader);

}  // namespace sx::data
