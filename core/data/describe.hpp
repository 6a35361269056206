// Loaders in words.
#pragma once

#include "core/data/spec.hpp"

namespace sx::data {

// The records that a loader gives and their order, on one line. Touches no file.
std::string describe(const LoaderSpec& loader);

std::string describe(const SourceSpec& source);
std::string describe(const FieldSpec& field);

// Leaves out whether the loader repeats.
std::string describe_epoch(const LoaderSpec& loader);

}  // namespace sx::data
