// Loads one plugin's shared library.
#pragma once

#include <sexpgpu/abi.h>

#include <filesystem>

namespace sx::host {

// What the library at the absolute `path` offers. It stays loaded until the process ends.
sx_plugin load_library(const std::filesystem::path& path);

std::filesystem::path executable_path();

// Where the plugins that are installed with an executable lie.
inline std::filesystem::path plugin_folder_of(const std::filesystem::path& executable) {
  return executable.parent_path() / "../lib/sexpgpu";
}

}  // namespace sx::host
