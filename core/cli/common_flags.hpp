// Flags that several commands take.
#pragma once

#include "core/cli/command_line.hpp"
#include "core/experiment/experiment.hpp"
#include "core/host/device.hpp"
#include "core/host/plugins.hpp"

namespace sx::cli {

// --plugin-path and --plugin.
struct PluginFlags {
  void declare(Flags& flags);
  std::unique_ptr<host::Plugins> load() const;

  std::vector<std::string> folders;
  std::vector<std::string> names;
};

// FILE, --set and the plugins' flags.
struct ExperimentFlags {
  struct Loaded {
    std::unique_ptr<host::Plugins> plugins;
    std::unique_ptr<experiment::Experiment> experiment;
  };

  void declare(Flags& flags);
  Loaded load() const;

  std::string file;
  std::vector<std::string> overrides;
  PluginFlags plugins;
};

// --device and --threads.
struct DeviceFlags {
  void declare(Flags& flags);
  std::string backend() const;
  host::DeviceOptions options() const;

  std::optional<std::string> device;
  std::optional<int64_t> threads;
};

void declare_memory_limit(Flags& flags, std::optional<int64_t>& bytes);

}  // namespace sx::cli
