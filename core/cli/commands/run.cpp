#include "core/train/run.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/base/signals.hpp"
#include "core/base/text.hpp"
#include "core/cli/common_flags.hpp"
#include "core/cli/environment.hpp"
#include "core/ranks/placement.hpp"
#include "core/report/kernels.hpp"

namespace sx::cli {
namespace {

constexpr int64_t most_steps = int64_t{1} << 40;

train::SinkChoice sink_choice(const std::string& text) {
  const auto [name, destination] = split_at_colon(text);
  if (name.empty() || destination.empty()) {
    throw UsageError(fmt::format(
        "--metrics takes a format and a place, such as jsonl:metrics.jsonl, not `{}`", text));
  }
  return {name, with_home(destination)};
}

std::string closing_lines(const runs::Result& result) {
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
    flags.toggle("--extend", extend_, "Let --steps go past defrun's last step");
    flags.text("--out", out_, "DIR", "The run's folder, or `none`; default: one in runs/");
    flags.toggle("--fresh", fresh_, "Start again, though there is a run to resume");
    flags.toggle("--changed-data", changed_data_,
                 "Resume --out, though its data files have changed");
    flags.text("--weights", weights_, "FILE", "Start from these safetensors weights");
    flags.repeated("--metrics", metrics_, "SINK",
                   "Also write the metrics to jsonl:FILE, csv:FILE or tensorboard:DIR");
    declare_memory_limit(flags, memory_limit_);
    flags.toggle("--profile", profile_, "Show the time of each phase and each kernel");
  }

  int execute() override {
    exit_on_signals();
    ranks::Group group(*experiment_.plugins.load(), device_.backend());
    int status = 0;
    group.together([&] { status = run_in(group); });
    return status;
  }

  // A rank that exits with a failure makes the launcher end the others, so only the leader does.
  int run_in(ranks::Group& group) const {
    const train::Options chosen = options(group);
    const auto [plugins, experiment] = experiment_.load();
    experiment->count_steps();
    check_steps(experiment->settings().steps);
    Phases phases;
    phases.finish("read, evaluate and differentiate");
    train::Progress progress(group.is_leader() ? stderr : nullptr, stderr_is_terminal(),
                             stderr_takes_colour());
    const auto [result, steps_taken, signal, profile] =
        train::run(*experiment, *plugins, chosen, group, progress, phases);
    if (!group.is_leader()) return 0;
    if (profile && steps_taken > 0) {
      print(phases.table() + "\n" + report::profile_text(*profile, steps_taken) + "\n");
    }
    if (signal != 0) {
      progress.note(
          fmt::format("stopped by SIG{} after step {}", sigabbrev_np(signal), result.steps));
      return signal_status_base + signal;
    }
    print(closing_lines(result));
    return 0;
  }

  void check_steps(int64_t planned) const {
    if (extend_ && !steps_) throw UsageError("--extend needs --steps, to say how far");
    if (extend_ || steps_.value_or(0) <= planned) return;
    throw UsageError(
        fmt::format("--steps {} is past defrun's {}; add --extend to go on there, with schedules "
                    "that end at step {}",
                    *steps_, planned, planned));
  }

  train::Options options(ranks::Group& group) const {
    if (changed_data_ && !out_) throw UsageError("--changed-data needs --out, to say which run");
    train::Options options{.file = experiment_.file,
                           .overrides = experiment_.overrides,
                           .backend = device_.backend(),
                           .device = device_.options(),
                           .memory_limit = memory_limit_,
                           .last_step = steps_,
                           .weights = weights_,
                           .keeps_folder = out_ != "none" && group.is_leader(),
                           .folder = out_,
                           .fresh = fresh_,
                           .changed_data = changed_data_};
    options.device.profile = profile_;
    const ranks::Placement placement = ranks::place(group);
    options.device.local_rank = placement.local_rank;
    options.local_ranks = placement.local_ranks;
    if (!device_.threads) options.device.threads = placement.threads;
    if (!group.is_leader()) return options;
    for (const std::string& text : metrics_) options.sinks.push_back(sink_choice(text));
    return options;
  }

  ExperimentFlags experiment_;
  DeviceFlags device_;
  std::optional<int64_t> steps_;
  std::optional<std::string> out_;
  std::optional<std::string> weights_;
  std::vector<std::string> metrics_;
  std::optional<int64_t> memory_limit_;
  bool extend_ = false;
  bool changed_data_ = false;
  bool fresh_ = false;
  bool profile_ = false;
};

const bool has_run = register_command("run", "Train", std::make_unique<Run>());

}  // namespace
}  // namespace sx::cli
