#include "core/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"

namespace sx::cli {
namespace {

constexpr int64_t most_threads = 4096;
constexpr int64_t most_steps = int64_t{1} << 40;

constexpr const char* footer = R"(Environment:
  SEXPGPU_DEVICE              The device when --device is not given
  SEXPGPU_PLUGIN_PATH         Folders of plugins, separated by colons
  SEXPGPU_CACHE               Where compiled kernels are kept; empty to keep none
  NO_COLOR                    Turns colour off)";

template <class Number>
void add_count(CLI::App& command, const std::string& flag, std::optional<Number>& count,
               int64_t most, const std::string& help) {
  const auto read = [flag, most, &count](const std::string& text) {
    int64_t number = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number).ptr != end || number < 1 || number > most) {
      throw UsageError(flag + " takes a whole number from 1" +
                       (number > most ? " to " + std::to_string(most) : "") + ", not `" + text +
                       "`");
    }
    count = Number(number);
  };
  command.add_option_function<std::string>(flag, read, help)->type_name("N");
}

std::string not_empty(const std::string& text) { return text.empty() ? "the value is empty" : ""; }

CLI::Option* add_text(CLI::App& command, const std::string& flag, std::optional<std::string>& text,
                      const std::string& kind, const std::string& help) {
  const auto read = [&text](const std::string& given) { text = given; };
  return command.add_option_function<std::string>(flag, read, help)
      ->type_name(kind)
      ->check(not_empty);
}

void add_repeated(CLI::App& command, const std::string& flag, std::vector<std::string>& texts,
                  const std::string& kind, const std::string& help) {
  command.add_option(flag, texts, help)->type_name(kind)->allow_extra_args(false)->check(not_empty);
}

CLI::App& add_command(CLI::App& app, Arguments& to, Command id, const std::string& name,
                      const std::string& help) {
  CLI::App& command = *app.add_subcommand(name, help);
  command.callback([&to, id] { to.command = id; });
  command.add_option("FILE", to.file, "The experiment, a .sx file")->type_name("")->required();
  add_repeated(command, "--set", to.overrides, "NAME=VALUE", "Replace a top-level defvar");
  add_repeated(command, "--plugin-path", to.plugin_folders, "DIR", "Look for plugins here first");
  add_repeated(command, "--plugin", to.plugins, "NAME", "Load a plugin as if it were required");
  return command;
}

void add_device(CLI::App& command, Arguments& to) {
  add_text(command, "--device", to.device, "DEVICE", "cpu (the default), interp, or a plugin's");
  add_count(command, "--threads", to.threads, most_threads,
            "Default: the CPUs this process may use");
}

void add_check(CLI::App& app, Arguments& to) {
  CLI::App& check = add_command(app, to, Command::check, "check", "Check every shape and type");
  check.add_flag("--json", to.json, "Print the result as JSON");
}

void add_explain(CLI::App& app, Arguments& to) {
  CLI::App& explain = add_command(app, to, Command::explain, "explain",
                                  "Show the parameters, graphs, data order, FLOPs and memory");
  add_device(explain, to);
  CLI::Option* graph = add_text(explain, "--graph", to.graph, "NAME", "Print one graph, or `step`");
  CLI::Option* dot = explain.add_flag("--dot", to.dot, "Print the step or --graph for Graphviz");
  CLI::Option* kernels =
      explain.add_flag("--kernels", to.kernels, "Show what fused, by source line");
  CLI::Option* code = explain.add_flag("--code", to.code, "Show the kernels with their code");
  CLI::Option* json = explain.add_flag("--json", to.json, "Print the explanation as JSON");
  for (CLI::Option* view : {kernels, code, json}) view->excludes(graph)->excludes(dot);
  json->excludes(kernels)->excludes(code);
}

void add_run(CLI::App& app, Arguments& to) {
  CLI::App& run = add_command(app, to, Command::run, "run", "Train");
  add_device(run, to);
  add_count(run, "--steps", to.steps, most_steps,
            "Stop after step N; schedules still follow defrun");
  add_text(run, "--out", to.out, "DIR", "The run's folder, or `none`; default: a new one in runs/");
  add_text(run, "--weights", to.weights, "FILE", "Start from these safetensors weights");
  add_repeated(run, "--metrics", to.metrics, "SINK", "Also write the metrics to jsonl:FILE");
  run.add_flag("--profile", to.profile, "Show the time of each phase and each kernel");
}

// Words that CLI11 could not place get a better message than its own.
void reject_leftovers(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) reject_leftovers(*command);
  const std::vector<std::string> leftovers = app.remaining();
  const auto word = std::ranges::find_if(leftovers, [](const auto& it) { return it != "--"; });
  if (word == leftovers.end()) return;

  std::vector<std::string> known;
  if (word->starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string flag = word->substr(0, word->find('='));
    throw UsageError(app.get_name() + " has no option `" + flag + "`" + did_you_mean(flag, known));
  }
  if (app.get_parent() != nullptr) throw UsageError("unexpected argument `" + *word + "`");
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  throw UsageError("there is no command `" + *word + "`" + did_you_mean(*word, known));
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("Compiles and trains neural networks written in Lisp.", "sexpgpu");
  app.set_version_flag("--version", "sexpgpu " SEXPGPU_VERSION, "Print the version and exit");
  app.footer(footer)->allow_extras()->require_subcommand(0, 1);
  add_check(app, arguments);
  add_explain(app, arguments);
  add_run(app, arguments);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& mistake) {
    reject_leftovers(app);
    throw UsageError(mistake.what());
  }
  reject_leftovers(app);
  if (app.get_subcommands().empty()) throw UsageError("name a command: check, explain or run");
  return arguments;
}

}  // namespace sx::cli
