#include "core/cli/common_flags.hpp"

#include <charconv>
#include <map>

#include "core/base/error.hpp"
#include "core/cli/environment.hpp"
#include "support/resources.hpp"

namespace sx::cli {
namespace {

int64_t parse_size(const std::string& text) {
  static const std::map<std::string, double> units{
      {"", 1},       {"B", 1},        {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},
      {"T", 0x1p40}, {"KIB", 0x1p10}, {"MIB", 0x1p20}, {"GIB", 0x1p30}, {"TIB", 0x1p40},
      {"KB", 1e3},   {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12}};
  double amount = 0;
  const char* end = text.data() + text.size();
  std::string unit;
  for (const char* it = std::from_chars(text.data(), end, amount).ptr; it != end; ++it) {
    if (*it != ' ') unit += char(std::toupper(static_cast<unsigned char>(*it)));
  }
  const double bytes = units.contains(unit) ? amount * units.at(unit) : 0;
  if (!(bytes >= 1 && bytes < 0x1p62)) {
    throw UsageError("--memory-limit takes bytes, or a size such as 512M or 1.5G, not `" + text +
                     "`");
  }
  return int64_t(bytes);
}

}  // namespace

void PluginFlags::declare(Flags& flags) {
  flags.repeated("--plugin-path", folders, "DIR", "Look for plugins here first");
  flags.repeated("--plugin", names, "NAME", "Load a plugin as if it were required");
}

std::unique_ptr<host::Plugins> PluginFlags::load() const {
  auto plugins = std::make_unique<host::Plugins>(
      std::vector<std::filesystem::path>(folders.begin(), folders.end()));
  for (const std::string& name : names) plugins->load(name);
  return plugins;
}

void ExperimentFlags::declare(Flags& flags) {
  flags.required("FILE", file, "", "The experiment, a .sx file");
  flags.repeated("--set", overrides, "NAME=VALUE", "Replace a top-level defvar");
  plugins.declare(flags);
}

ExperimentFlags::Loaded ExperimentFlags::load() const {
  Loaded loaded{.plugins = plugins.load()};
  loaded.experiment = std::make_unique<experiment::Experiment>(file, overrides, *loaded.plugins);
  return loaded;
}

void DeviceFlags::declare(Flags& flags) {
  constexpr int64_t most_threads = 4096;
  flags.text("--device", device, "DEVICE", "cpu (the default), interp, or a plugin's");
  flags.count("--threads", threads, 1, most_threads, "Default: the CPUs this process may use");
}

std::string DeviceFlags::backend() const {
  return split_at_colon(device.value_or(default_device())).first;
}

host::DeviceOptions DeviceFlags::options() const {
  return {.threads = threads ? uint32_t(*threads) : support::usable_cpus(),
          .target = split_at_colon(device.value_or(default_device())).second,
          .cache_folder = cache_folder()};
}

void declare_memory_limit(Flags& flags, std::optional<int64_t>& bytes) {
  flags.custom(
      "--memory-limit", [&bytes](const std::string& text) { bytes = parse_size(text); }, "SIZE",
      "Recompute activations until a step fits in this, such as 8G");
}

std::pair<std::string, std::string> split_at_colon(const std::string& text) {
  const size_t colon = text.find(':');
  return {text.substr(0, colon), colon == std::string::npos ? "" : text.substr(colon + 1)};
}

}  // namespace sx::cli
