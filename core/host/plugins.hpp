// Finds and loads plugins. Each is loaded only when asked for, and never unloaded.
#pragma once

#include <sexpgpu/abi.h>

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/host/backend.hpp"
#include "core/host/offers.hpp"

namespace sx::host {

struct ModuleSource {
  std::string file;  // as errors show it
  std::string text;
  std::span<const sx_function> functions;
};

struct PluginFile {
  std::string name;  // its path within its folder, less the extension
  std::filesystem::path path;
};

// Lookups throw an Error that suggests a near name and lists the paths tried.
class Plugins {
 public:
  // Searches `folders`, then SEXPGPU_PLUGIN_PATH, then the executable's own folder of plugins.
  explicit Plugins(const std::vector<std::filesystem::path>& folders);
  Plugins(const std::vector<std::filesystem::path>& folders,
          const std::filesystem::path& own_folder);
  ~Plugins();

  // "acme/layers" is acme/layers.so or acme/layers.sx.
  ModuleSource module(const std::string& name);

  // What could be asked for, found without loading any.
  std::vector<std::string> module_names() const;
  // Those that can be read without running a library that nobody asked for: .sx files, our own
  // libraries, and those already loaded.
  std::vector<std::string> readable_module_names() const;
  std::vector<std::string> backend_names() const;
  std::vector<std::string> sink_names() const;
  // By folder, so the first of each name is the one used, unless it is a broken link.
  std::vector<PluginFile> all_files() const;

  // Loads a plugin by its module name, so that the lookups below find all that it offers. Null for
  // a .sx file. No name that it offers may be another plugin's, loaded or not.
  const Offers* load(const std::string& name);

  // "cpu" is devices/cpu.so. Its packs are those loaded so far, in order, then all in packs/cpu/.
  Backend backend(const std::string& name);

  const sx_encoding& encoding(const std::string& name);      // "text" is encodings/text.so
  const sx_sink& sink(const std::string& name);              // "jsonl" is sinks/jsonl.so
  const sx_tokenizer& tokenizer(const std::string& name);    // "gpt2" is tokenizers/gpt2.so
  const sx_collective& collective(const std::string& name);  // "cpu" is collectives/cpu.so

  // A plain C library: "blas" is foreign/blas.so.
  std::filesystem::path foreign_library(const std::string& name);

  // For the back ends asked for from now on.
  void watch_claims(ClaimWatcher watcher);
  void guard_kernels();

  const std::vector<std::filesystem::path>& folders() const;

  // Each file used so far, by its path within its folder.
  const std::map<std::filesystem::path, std::filesystem::path>& files() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sx::host
