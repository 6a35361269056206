#include "core/data/glob.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/base/root.hpp"
#include "support/glob.hpp"

namespace sx::data {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> matches(const fs::path& folder, const std::string& pattern) {
  if (pattern.starts_with('/') && !root_folder().empty()) {
    std::vector<std::string> carried = matches(root_folder(), fs::path(pattern).relative_path());
    if (!carried.empty()) return carried;
  }
  // "run[1].jsonl" is a name if such a file exists.
  if (std::error_code ignored; fs::exists(folder / pattern, ignored)) return {folder / pattern};
  const std::vector<fs::path> found = support::matching_paths(folder, pattern);
  return {found.begin(), found.end()};
}

}  // namespace

std::vector<std::string> find_files(const FilesSpec& files, const sx_origin* origin) {
  std::vector<std::string> paths;
  for (const std::string& pattern : files.patterns) {
    const std::vector<std::string> found = matches(files.folder, pattern);
    if (found.empty()) {
      throw Error(fmt::format("no file matches {}{}", (files.folder / pattern).string(),
                              pattern.starts_with("~/") ? "; here, write ~ out in full" : ""),
                  origin);
    }
    paths.insert(paths.end(), found.begin(), found.end());
  }
  return paths;
}

}  // namespace sx::data
