// Defaults that come from the machine and the environment variables.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace sx::cli {

std::string default_device();

// "" to keep no kernels.
std::string cache_folder();

// Those of the affinity mask, or fewer under a container's quota.
uint32_t usable_cpus();

// The tightest quota, in CPUs and rounded up, on control group `group` under `root` or above it.
std::optional<uint32_t> cpu_quota(const std::filesystem::path& root, std::filesystem::path group);

bool stderr_is_terminal();
bool stderr_takes_colour();

}  // namespace sx::cli
