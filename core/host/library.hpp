// Loads one plugin's shared library.
#pragma once

#include <filesystem>

#include "core/host/offers.hpp"

namespace sx::host {

// What the library at the absolute `path` offers. Both last until the process ends. A library that
// crashes while it loads ends the process, with an error that names it.
const Offers& load_library(const std::filesystem::path& path);

std::filesystem::path executable_path();

// Where the plugins that are installed with an executable lie.
inline std::filesystem::path plugin_folder_of(const std::filesystem::path& executable) {
  return executable.parent_path() / "../lib/sexpgpu";
}

}  // namespace sx::host
