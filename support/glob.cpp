#include "support/glob.hpp"

#include <glob.h>

#include <algorithm>
#include <memory>

namespace sx::support {

namespace fs = std::filesystem;

std::vector<fs::path> matching_paths(const fs::path& folder, const std::string& pattern) {
  std::string literal;
  for (const char letter : folder.string()) {
    if (std::string_view("*?[]\\").find(letter) != std::string_view::npos) literal += '\\';
    literal += letter;
  }
  glob_t found{};
  const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
  glob((fs::path(literal) / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, {}, &fs::path::native);
  return paths;
}

}  // namespace sx::support
