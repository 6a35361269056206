#include "core/train/run.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/cli/common_flags.hpp"
#include "core/cli/environment.hpp"
#include "core/cli/kernel_report.hpp"
#include "core/train/run_folder.hpp"

namespace sx::cli {
namespace {

constexpr int signal_status_base = 128;
constexpr int64_t most_steps = int64_t{1} << 40;

train::SinkChoice sink_choice(const std::string& text) {
  const auto [name, destination] = split_at_colon(text);
  if (name.empty() || destination.empty()) {
    throw UsageError(fmt::format(
        "--metrics takes a format and a place, such as jsonl:metrics.jsonl, not `{}`", text));
  }
  return {name, destination};
}

std::string closing_lines(const train::Result& result) {
  std::string text = fmt::format("done: {} steps, train/loss {:.4f}\n  counter records {}\n",
                                 result.steps, result.loss, result.records);
  for (const auto& [name, value] : result.evaluation)
    text += fmt::format("  {} {:.4f}\n", name, value);
  return text;
}

class Run : public Command {
  void declare(Flags& flags) override {
    experiment_.declare(flags);
    device_.declare(flags);
    flags.count("--steps", steps_, 1, most_steps,
                "Stop after step N; schedules still follow defrun");
    flags.text("--out", out_, "DIR", "The run's folder, or `none`; default: a new one in runs/");
    flags.text("--weights", weights_, "FILE", "Start from these safetensors weights");
    flags.repeated("--metrics", metrics_, "SINK", "Also write the metrics to jsonl:FILE");
    flags.toggle("--profile", profile_, "Show the time of each phase and each kernel");
  }

  int execute() override {
    const auto [plugins, experiment] = experiment_.load();
    train::Phases phases;
    phases.finish("read, evaluate and differentiate");
    train::Progress progress(stderr, stderr_is_terminal(), stderr_takes_colour());
    const auto [result, signal, profile] =
        train::run(*experiment, *plugins, options(), progress, phases);
    if (profile && result.steps > 0) {
      print(phases_text(phases) + "\n" + profile_text(*profile, result.steps) + "\n");
    }
    if (signal != 0) {
      progress.note(
          fmt::format("stopped by SIG{} after step {}", sigabbrev_np(signal), result.steps));
      return signal_status_base + signal;
    }
    print(closing_lines(result));
    return 0;
  }

  train::Options options() const {
    train::Options options{.file = experiment_.file,
                           .overrides = experiment_.overrides,
                           .backend = device_.backend(),
                           .device = device_.options(),
                           .last_step = steps_,
                           .weights = weights_};
    options.device.profile = profile_;
    if (!out_) {
      options.folder = train::new_run_path(experiment_.file);
    } else if (*out_ != "none") {
      options.folder = *out_;
    }
    for (const std::string& text : metrics_) options.sinks.push_back(sink_choice(text));
    return options;
  }

  ExperimentFlags experiment_;
  DeviceFlags device_;
  std::optional<int64_t> steps_;
  std::optional<std::string> out_;
  std::optional<std::string> weights_;
  std::vector<std::string> metrics_;
  bool profile_ = false;
};

const bool registered = register_command("run", "Train", std::make_unique<Run>());

}  // namespace
}  // namespace sx::cli
