#include "core/cli/common_flags.hpp"

#include "core/base/text.hpp"
#include "core/cli/environment.hpp"
#include "support/resources.hpp"

namespace sx::cli {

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
  flags.text("--device", device, "DEVICE",
             "cpu (the default), cuda, cuda:N, interp, or a plugin's");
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
  flags.size("--memory-limit", bytes,
             "Recompute activations until a step fits in this, such as 8G");
}

}  // namespace sx::cli
