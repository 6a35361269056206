#include "core/weights/export.hpp"

#include <fmt/core.h>

#include "core/cli/common_flags.hpp"

namespace sx::cli {
namespace {

class Export : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    flags.required("--weights", weights_, "FILE", "The trained weights, as safetensors");
    flags.required("-o,--out", out_, "DIR", "Where to write config.json and model.safetensors");
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    weights::export_to_transformers(*experiment, *plugins, weights_, out_);
    print(fmt::format("exported {} parameters to {}\n", experiment->parameters().size(), out_));
    return 0;
  }

  ExperimentFlags experiment_;
  std::string weights_;
  std::string out_;
};

const bool has_export =
    register_command("export", "Write weights in the form that Hugging Face's transformers loads",
                     std::make_unique<Export>());

}  // namespace
}  // namespace sx::cli
