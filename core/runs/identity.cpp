#include "core/runs/identity.hpp"

#include <fmt/format.h>

#include <set>

#include "core/base/clock.hpp"
#include "core/base/digest.hpp"
#include "core/base/signals.hpp"
#include "core/base/text.hpp"
#include "core/data/describe.hpp"
#include "core/experiment/summary.hpp"

namespace sx::runs {
namespace {

using Lines = std::vector<std::string>;

// The whole step. It is named only when none of its other parts accounts for a difference.
constexpr const char* rest_of_step = "the optimizer or its schedule";

// Repeating changes no record that a finite loader gave, so it may be added when that runs out.
std::string words(const data::LoaderSpec& loader) {
  std::string text = describe_epoch(loader);
  for (const data::FieldSpec& field : loader.fields) text += "; " + describe(field);
  return as_valid_utf8(text);
}

std::string words(const experiment::PartialLoad& partial) {
  if (partial.left_out.empty()) return partial.takes_what_fits ? "true" : "nil";
  return as_valid_utf8(fmt::format("[{}]", fmt::join(partial.left_out, " ")));
}

std::string part(const std::map<std::string, std::string>& parts, const std::string& name) {
  const auto found = parts.find(name);
  return found != parts.end() ? found->second : "";
}

void compare(std::vector<Fingerprint>& now, const std::vector<Fingerprint>& earlier,
             std::string_view kind, Lines& lines) {
  if (now.size() != earlier.size()) {
    lines.push_back(
        fmt::format("{}: the number of files is {}, not {}", kind, now.size(), earlier.size()));
    return;
  }
  for (size_t i = 0; i < now.size(); ++i) {
    if (const auto difference = now[i].difference_from(earlier[i])) {
      lines.push_back(fmt::format("{}: {}", kind, *difference));
      return;  // the next could take minutes to read
    }
  }
}

}  // namespace

Identity identify(experiment::Experiment& experiment, const experiment::Settings& settings,
                  const experiment::Program& step,
                  const std::vector<const data::Loader*>& loaders) {
  Identity identity;
  const auto& evaluation = experiment.eval_loader();
  identity.settings = {
      {":steps", std::to_string(settings.steps)},
      {":microbatches", std::to_string(settings.microbatches)},
      {":precision", fmt::format(":{}", name_of(settings.precision))},
      {":seed", std::to_string(settings.seed)},
      {":clip-norm", settings.clip_norm ? fmt::format("{}", *settings.clip_norm) : "nil"},
      {":eval-every", settings.eval_every > 0 ? std::to_string(settings.eval_every) : "nil"},
      {":partial", words(settings.partial)},
      {"train-loader", words(experiment.train_loader())},
      {"eval-loader", evaluation ? words(*evaluation) : "nil"}};

  const experiment::Traced& traced = experiment.traced();
  std::string optimizers;
  for (const experiment::Group& group : traced.groups)
    optimizers += (optimizers.empty() ? "" : ", ") + describe(group);
  identity.settings["optimizer"] = as_valid_utf8(optimizers);

  Digest states;
  for (const experiment::State& state : experiment.states()) {
    states.add(state.name).add(to_string(state.type));
  }
  Digest passes;
  passes.add(*traced.training.piece.graph);
  if (traced.evaluation) passes.add(*traced.evaluation->piece.graph);
  for (const std::string& name : traced.training.metrics) passes.add(name);
  identity.graphs = {
      {"the parameters or the optimizer's states", states.text()},
      {"the first values", Digest().add(*experiment.link_initialization(true)).text()},
      {"prepare, the model or objective", passes.text()},
      {rest_of_step, Digest().add(*step.graph).text()}};

  std::set<std::string> seen;
  for (const data::Loader* loader : loaders) {
    for (const std::string& path : loader->files()) {
      if (seen.insert(path).second) identity.data.push_back(Fingerprint::of(path));
    }
  }
  if (settings.weights) identity.weights.push_back(Fingerprint::of(*settings.weights));
  return identity;
}

Lines differences(Identity& now, const Identity& earlier) {
  Lines lines;
  for (const auto& [name, value] : now.settings) {
    const std::string before = part(earlier.settings, name);
    if (value != before) lines.push_back(fmt::format("{} is {}, not {}", name, value, before));
  }
  // Settings shape the graphs, so these could only repeat them.
  if (!lines.empty()) return lines;
  for (const auto& [name, digest] : now.graphs) {
    if (name != rest_of_step && digest != part(earlier.graphs, name))
      lines.push_back("graphs: " + name);
  }
  if (lines.empty() && now.graphs != earlier.graphs)
    lines.push_back(fmt::format("graphs: {}", rest_of_step));
  if (lines.empty()) compare(now.data, earlier.data, "data", lines);
  return lines;
}

void swap_data(Identity& a, Identity& b) {
  std::swap(a.data, b.data);
  for (const char* loader : {"train-loader", "eval-loader"})
    std::swap(a.settings[loader], b.settings[loader]);
}

Lines weight_differences(Identity& now, const Identity& earlier) {
  Lines lines;
  compare(now.weights, earlier.weights, "starting weights", lines);
  return lines;
}

void hash_files(Identity& identity, int64_t bytes, double seconds) {
  const double deadline = elapsed_seconds() + seconds;
  for (std::vector<Fingerprint>* files : {&identity.data, &identity.weights}) {
    for (Fingerprint& file : *files) {
      while (file.size - file.hashed <= bytes ||
             (elapsed_seconds() < deadline && stop_signal() == 0)) {
        const int64_t read = file.read_on();
        if (read == 0) break;
        bytes -= read;
      }
    }
  }
}

}  // namespace sx::runs
