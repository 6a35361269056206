// What a bundle will hold. Places are relative to its folder.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sx::bundle {

namespace fs = std::filesystem;

inline const fs::path launcher_place = "run.sh";
inline const fs::path manifest_place = "manifest.json";
inline const fs::path binary_place = "bin/sexpgpu";
inline const fs::path libraries_place = "lib";
inline const fs::path plugins_place = "lib/sexpgpu";
inline const fs::path files_place = "files";

struct Contents {
  // An Error if `source` is no file, or if a different one has that place.
  void add(const fs::path& place, const fs::path& source);

  std::map<fs::path, fs::path> files;  // from each place to its source
  std::set<fs::path> folders;          // that must exist even if empty

  fs::path experiment;
  std::optional<fs::path> weights;    // of --weights
  bool files_mirror_root = false;     // so that absolute names can be found there
  std::vector<std::string> left_out;  // where the run will look for data that is not carried
  std::set<std::pair<fs::path, fs::path>> patterns;  // of carried data, each after its folder
  std::vector<int> glibc;                            // the oldest version that will do
};

bool is_within(const fs::path& path, const fs::path& folder);

}  // namespace sx::bundle
