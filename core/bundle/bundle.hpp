// Packs an experiment, with all that it needs, for another machine.
#pragma once

#include "core/bundle/contents.hpp"

namespace sx::bundle {

struct Options {
  fs::path file;
  std::vector<std::string> overrides;
  std::vector<fs::path> plugin_folders;
  std::vector<std::string> plugins;

  fs::path folder;
  std::optional<fs::path> binary;     // else this executable
  std::optional<std::string> device;  // the only one to carry; else all
  std::optional<fs::path> weights;
  std::optional<int64_t> data_limit;  // a source of more bytes is left out
  bool with_nvidia = false;
};

struct Result {
  Contents contents;
  std::vector<std::string> devices;
  uintmax_t bytes = 0;
  std::vector<fs::path> kept;  // edited files of an earlier bundle, where they are now
};

Result make(const Options& options);

}  // namespace sx::bundle
