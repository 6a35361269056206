// A bundle carries the files that its experiment names by absolute path, under SEXPGPU_ROOT.
#pragma once

#include <filesystem>

#include "support/environment.hpp"

namespace sx {

// Where absolute names are sought first, or "".
inline std::filesystem::path root_folder() { return support::variable("SEXPGPU_ROOT"); }

// The file that `name` means in a .sx file in `folder`.
inline std::filesystem::path file_named(const std::filesystem::path& folder,
                                        const std::filesystem::path& name) {
  if (name.is_absolute() && !root_folder().empty()) {
    std::filesystem::path carried = root_folder() / name.relative_path();
    if (std::error_code ignored; exists(carried, ignored)) return carried;
  }
  return folder / name;
}

}  // namespace sx
