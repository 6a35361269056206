// Files by a shell's wildcards.
#pragma once

#include <filesystem>
#include <vector>

namespace sx::support {

// Sorted by their bytes. Only `pattern` has wildcards, and it may be absolute.
std::vector<std::filesystem::path> matching_paths(const std::filesystem::path& folder,
                                                  const std::string& pattern);

}  // namespace sx::support
