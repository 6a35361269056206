// What this process may use of the machine, under its container's limits.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace sx::support {

// Those of the affinity mask, or fewer under a quota.
uint32_t usable_cpus();

// In bytes, swap included.
int64_t usable_memory();

// The tightest limit on control group `group` under `root`, or above it. CPUs are rounded up.
std::optional<int64_t> cpu_quota(const std::filesystem::path& root, std::filesystem::path group);
std::optional<int64_t> memory_quota(const std::filesystem::path& root, std::filesystem::path group);

}  // namespace sx::support
