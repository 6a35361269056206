#include "core/bundle/bundle.hpp"

#include <fmt/format.h>

#include "core/cli/common_flags.hpp"

namespace sx::cli {
namespace {

class Bundle : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    flags.required("-o,--out", folder_, "DIR", "A new or empty folder, or an earlier bundle");
    flags.text("--binary", binary_, "PATH", "The executable to pack; default: this one");
    flags.text("--device", options_.device, "DEVICE", "Carry only this one; default: all");
    flags.text("--weights", weights_, "FILE", "Carry these weights, and start from them");
    flags.toggle("--nvidia", options_.with_nvidia, "Carry NVRTC, cuBLASLt, cuDNN and NCCL too");
    flags.size("--data-limit", options_.data_limit, "Leave out each source larger than this");
    flags.toggle("--no-data", no_data_, "Leave out all data, which then need not be here");
    flags.exclude("--no-data", {"--data-limit"});
  }

  int execute() override {
    options_.file = experiment_.file;
    options_.overrides = experiment_.overrides;
    options_.plugin_folders = {experiment_.plugins.folders.begin(),
                               experiment_.plugins.folders.end()};
    options_.plugins = experiment_.plugins.names;
    options_.folder = folder_;
    options_.binary = binary_;
    options_.weights = weights_;
    if (no_data_) options_.data_limit = 0;

    const auto [contents, devices, bytes, kept] = bundle::make(options_);
    std::string text =
        fmt::format("bundled: {}, {:.1f} MB, for {}, with glibc {} or later\n",
                    (options_.folder / bundle::launcher_place).string(), double(bytes) / 1e6,
                    fmt::join(devices, " or "), fmt::join(contents.glibc, "."));
    for (const std::string& place : contents.left_out)
      text += fmt::format("  left out: the run will read {}\n", (options_.folder / place).string());
    for (const std::filesystem::path& path : kept)
      text += fmt::format("  kept an edited file of the earlier bundle as {}\n", path.string());
    print(text);
    return 0;
  }

  ExperimentFlags experiment_;
  bundle::Options options_;
  std::string folder_;
  std::optional<std::string> binary_;
  std::optional<std::string> weights_;
  bool no_data_ = false;
};

const bool has_bundle = register_command("bundle", "Pack an experiment for another machine",
                                         std::make_unique<Bundle>());

}  // namespace
}  // namespace sx::cli
