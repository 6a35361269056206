#include "core/cli/environment.hpp"

#include <unistd.h>

#include <cstdlib>

#include "support/environment.hpp"

namespace sx::cli {

using support::variable;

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

std::string with_home(const std::string& path) {
  const std::string home = variable("HOME");
  return path.starts_with("~/") && !home.empty() ? home + path.substr(1) : path;
}

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0 && variable("TERM") != "dumb"; }

bool stderr_takes_colour() { return stderr_is_terminal() && variable("NO_COLOR").empty(); }

}  // namespace sx::cli
