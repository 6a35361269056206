// The command line.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace sx::cli {

enum class Command { check, explain, run };

struct Arguments {
  Command command = Command::check;
  std::string file;
  std::vector<std::string> overrides;
  std::vector<std::string> plugin_folders;
  std::vector<std::string> plugins;
  std::optional<std::string> device;
  std::optional<uint32_t> threads;
  bool json = false;

  std::optional<std::string> graph;
  bool dot = false;
  bool kernels = false;
  bool code = false;

  std::optional<int64_t> steps;
  std::optional<std::string> out;
  std::optional<std::string> weights;
  std::vector<std::string> metrics;
  bool profile = false;
};

// Nothing if it has answered --help or --version itself. A mistake is a UsageError.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace sx::cli
