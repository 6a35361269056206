#include "core/cli/environment.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

namespace sx::cli {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Version 2 has "quota period" in one file, and version 1 a file for each. No limit is "max" or -1.
std::optional<uint32_t> quota_in(const fs::path& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  std::ifstream(folder / "cpu.max") >> quota >> period;
  std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
  std::ifstream(folder / "cpu.cfs_period_us") >> period;
  if (quota <= 0 || period <= 0) return std::nullopt;
  return uint32_t((quota + period - 1) / period);
}

}  // namespace

std::string default_device() {
  const std::string device = variable("SEXPGPU_DEVICE");
  return device.empty() ? "cpu" : device;
}

std::string cache_folder() {
  if (const char* folder = std::getenv("SEXPGPU_CACHE")) return folder;
  if (const std::string cache = variable("XDG_CACHE_HOME"); !cache.empty())
    return cache + "/sexpgpu";
  const std::string home = variable("HOME");
  return home.empty() ? "" : home + "/.cache/sexpgpu";
}

std::optional<uint32_t> cpu_quota(const fs::path& root, fs::path group) {
  std::optional<uint32_t> tightest = quota_in(root);
  for (group = group.relative_path(); !group.empty(); group = group.parent_path()) {
    if (const auto quota = quota_in(root / group))
      tightest = std::min(*quota, tightest.value_or(*quota));
  }
  return tightest;
}

uint32_t usable_cpus() {
  std::array<cpu_set_t, 8> mask{};  // one set has room for only 1024 CPUs
  sched_getaffinity(0, sizeof mask, mask.data());
  auto cpus = uint32_t(std::max(1, CPU_COUNT_S(sizeof mask, mask.data())));

  // Each line is number:controllers:group, and version 2 names no controllers.
  std::ifstream groups("/proc/self/cgroup");
  std::string controllers;
  std::string group;
  while (groups.ignore(16, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    cpus = std::min(cpus, cpu_quota("/sys/fs/cgroup/" + controllers, group).value_or(cpus));
  }
  return cpus;
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb"; }

bool stderr_takes_colour() { return stderr_is_terminal() && variable("NO_COLOR").empty(); }

}  // namespace sx::cli
