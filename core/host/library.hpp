// Loads one plugin's shared library.
#pragma once

#include <sexpgpu/abi.h>

#include <filesystem>

namespace sx::host {

// What the library at the absolute `path` offers. It stays loaded until the process ends.
sx_plugin load_library(const std::filesystem::path& path);

std::filesystem::path executable_path();

}  // namespace sx::host
