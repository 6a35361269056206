// Finds the files that a source names.
#pragma once

#include "core/data/spec.hpp"

namespace sx::data {

// Pattern by pattern, the matches of each sorted by their bytes. One with no match is an Error.
std::vector<std::string> find_files(const FilesSpec& files, const sx_origin* origin);

}  // namespace sx::data
