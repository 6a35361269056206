#include "support/resources.hpp"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace sx::support {
namespace {

namespace fs = std::filesystem;

using Limit = std::optional<int64_t>;

// Version 2 has "quota period" in one file, and version 1 a file for each. No limit is "max" or -1.
Limit cpus_in(const fs::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(folder / "cpu.max") >> quota >> period;
  std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
  std::ifstream(folder / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return (quota + period - 1) / period;
}

Limit memory_in(const fs::path& folder) {
  int64_t bytes = 0;
  std::ifstream(folder / "memory.max") >> bytes;
  std::ifstream(folder / "memory.limit_in_bytes") >> bytes;
  return bytes > 0 ? Limit(bytes) : std::nullopt;
}

Limit tightest(const fs::path& root, fs::path group, Limit (*limit_in)(const fs::path&)) {
  Limit least = limit_in(root);
  for (group = group.relative_path(); !group.empty(); group = group.parent_path()) {
    if (const Limit limit = limit_in(root / group))
      least = std::min(*limit, least.value_or(*limit));
  }
  return least;
}

int64_t under_own_groups(int64_t amount, Limit (*quota)(const fs::path&, fs::path)) {
  // Each line is number:controllers:group, and version 2 names no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string controllers;
  std::string group;
  while (groups.ignore(16, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    amount = std::min(amount, quota("/sys/fs/cgroup/" + controllers, group).value_or(amount));
  }
  return amount;
}

}  // namespace

Limit cpu_quota(const fs::path& root, fs::path group) {
  return tightest(root, std::move(group), cpus_in);
}

Limit memory_quota(const fs::path& root, fs::path group) {
  return tightest(root, std::move(group), memory_in);
}

uint32_t usable_cpus() {
  std::array<cpu_set_t, 8> mask{};  // one set has room for only 1024 CPUs
  sched_getaffinity(0, sizeof mask, mask.data());
  return uint32_t(under_own_groups(std::max(1, CPU_COUNT_S(sizeof mask, mask.data())), cpu_quota));
}

int64_t usable_memory() {
  struct sysinfo machine{};
  sysinfo(&machine);
  return under_own_groups(int64_t(machine.totalram * machine.mem_unit), memory_quota) +
         int64_t(machine.totalswap * machine.mem_unit);
}

}  // namespace sx::support
