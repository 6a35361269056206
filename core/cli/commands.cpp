#include "core/cli/commands.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/base/error.hpp"
#include "core/cli/environment.hpp"
#include "core/cli/kernel_report.hpp"
#include "core/experiment/report.hpp"
#include "core/host/plugins.hpp"
#include "core/train/run.hpp"
#include "core/train/run_folder.hpp"

namespace sx::cli {
namespace {

using experiment::Experiment;

constexpr int signal_status_base = 128;

void print(const std::string& text) {
  if (std::fputs(text.c_str(), stdout) == EOF || std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

// "cuda:1" is ("cuda", "1"), and "cpu" is ("cpu", "").
std::pair<std::string, std::string> split_at_colon(const std::string& text) {
  const size_t colon = text.find(':');
  return {text.substr(0, colon), colon == std::string::npos ? "" : text.substr(colon + 1)};
}

// The back end's name, and how to open it.
std::pair<std::string, host::DeviceOptions> choose_device(const Arguments& arguments) {
  const auto [backend, target] = split_at_colon(arguments.device.value_or(default_device()));
  return {backend,
          {.threads = arguments.threads.value_or(usable_cpus()),
           .profile = arguments.profile,
           .target = target,
           .cache_folder = cache_folder()}};
}

std::string check(const Arguments& arguments, const Experiment& experiment) {
  return arguments.json ? check_json(experiment) : check_text(experiment);
}

std::string explain(const Arguments& arguments, Experiment& experiment, host::Plugins& plugins) {
  if (arguments.graph || arguments.dot) {
    return explain_graph(experiment, arguments.graph.value_or("step"), arguments.dot);
  }
  const auto [backend, options] = choose_device(arguments);
  const experiment::Program step = experiment.link_step();
  const host::Plan plan = host::describe(plugins.backend(backend), options, *step.graph,
                                         experiment.states().size(), arguments.code);
  if (arguments.kernels || arguments.code) return kernels_text(plan);
  return arguments.json ? explain_json(experiment, step, plan.working_bytes)
                        : explain_text(experiment, step, plan.working_bytes);
}

train::Options run_options(const Arguments& arguments) {
  train::Options options{.file = arguments.file,
                         .overrides = arguments.overrides,
                         .last_step = arguments.steps,
                         .weights = arguments.weights};
  std::tie(options.backend, options.device) = choose_device(arguments);
  if (!arguments.out) {
    options.folder = train::new_run_path(arguments.file);
  } else if (*arguments.out != "none") {
    options.folder = *arguments.out;
  }
  for (const std::string& choice : arguments.metrics) {
    const auto [name, destination] = split_at_colon(choice);
    if (name.empty() || destination.empty()) {
      throw UsageError(fmt::format(
          "--metrics takes a format and a place, such as jsonl:metrics.jsonl, not `{}`", choice));
    }
    options.sinks.push_back({name, destination});
  }
  return options;
}

std::string closing_lines(const train::Result& result) {
  std::string text = fmt::format("done: {} steps, train/loss {:.4f}\n  counter records {}\n",
                                 result.steps, result.loss, result.records);
  for (const auto& [name, value] : result.evaluation)
    text += fmt::format("  {} {:.4f}\n", name, value);
  return text;
}

int run(const Arguments& arguments, Experiment& experiment, host::Plugins& plugins) {
  train::Phases phases;
  phases.finish("read, evaluate and differentiate");
  train::Progress progress(stderr, stderr_is_terminal(), stderr_takes_colour());
  const auto [result, signal, profile] =
      train::run(experiment, plugins, run_options(arguments), progress, phases);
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

}  // namespace

int execute(const Arguments& arguments) {
  host::Plugins plugins({arguments.plugin_folders.begin(), arguments.plugin_folders.end()});
  for (const std::string& name : arguments.plugins) plugins.load(name);
  Experiment experiment(arguments.file, arguments.overrides, plugins);
  switch (arguments.command) {
    case Command::check: print(check(arguments, experiment)); break;
    case Command::explain: print(explain(arguments, experiment, plugins)); break;
    case Command::run: return run(arguments, experiment, plugins);
  }
  return 0;
}

}  // namespace sx::cli
