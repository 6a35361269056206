#include "core/report/explanation.hpp"

#include <fmt/core.h>

#include "core/base/suggest.hpp"
#include "core/data/describe.hpp"
#include "core/experiment/summary.hpp"
#include "core/ir/print.hpp"
#include "core/ranks/sums.hpp"

namespace sx::report {

using namespace experiment;

namespace {

std::string counted(int64_t count, std::string_view noun, std::string_view ending = "s") {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : ending);
}

// "20 steps", or "5 epochs" until those are counted.
std::string length_of(const Settings& settings) {
  if (settings.steps > 0) return counted(settings.steps, "step");
  return fmt::format("{} epoch{}", settings.epochs.value(), settings.epochs == 1 ? "" : "s");
}

// "12.3 MB"
std::string scaled(double amount, std::string_view unit) {
  constexpr std::string_view prefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  size_t power = 0;
  for (; amount >= 999.5 && power + 1 < std::size(prefixes); ++power) amount /= 1000;
  return fmt::format("{:.3g} {}{}", amount, prefixes[power], unit);
}

using Row = std::vector<std::string>;

std::string section(const std::string& title, const std::vector<Row>& rows) {
  std::vector<size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text = title + '\n';
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      text += fmt::format("  {:{}}", row[i], i + 1 == row.size() ? 0 : widths[i]);
    }
    text += '\n';
  }
  return text;
}

std::string parameters_section(const Traced& traced) {
  std::vector<Row> rows;
  for (size_t i = 0; i < traced.parameters.size(); ++i) {
    rows.push_back({traced.states[i].name, to_string(traced.states[i].type),
                    traced.groups[traced.parameters[i].group].label});
  }
  return section(fmt::format("parameters: {}, {}", counted(std::ssize(rows), "tensor"),
                             counted(parameter_elements(traced), "element")),
                 rows);
}

std::string groups_section(const Traced& traced) {
  std::vector<Row> rows;
  for (const Group& group : traced.groups) {
    rows.push_back({group.label, counted(std::ssize(group.members), "tensor"),
                    counted(elements_of(traced, group), "element"), describe(group)});
  }
  return section("groups", rows);
}

// "blocks.*.norm1.weight" for "blocks.0.norm1.weight".
std::string without_indices(std::string_view name) {
  std::string pattern;
  while (!name.empty()) {
    const std::string_view part = name.substr(0, name.find_first_of("./"));
    pattern += part.find_first_not_of("0123456789") == std::string_view::npos ? "*" : part;
    pattern += name.substr(part.size(), 1);
    name.remove_prefix(std::min(name.size(), part.size() + 1));
  }
  return pattern;
}

std::string graphs_section(const Traced& traced) {
  struct Fold {
    std::string name;
    uint32_t nodes;
    int repeats;
  };
  std::vector<Fold> folds;
  std::map<std::pair<std::string, uint32_t>, size_t> fold_of;
  const std::vector<const Piece*> pieces = traced.pieces();
  for (const Piece* piece : pieces) {
    const std::pair key(without_indices(piece->name), piece->graph->node_count);
    const auto [found, is_new] = fold_of.try_emplace(key, folds.size());
    if (is_new) {
      folds.push_back({piece->name, key.second, 1});
    } else {
      Fold& fold = folds[found->second];
      fold = {key.first, key.second, fold.repeats + 1};
    }
  }
  std::vector<Row> rows;
  for (const auto& [name, nodes, repeats] : folds) {
    rows.push_back({name, counted(nodes, "node")});
    if (repeats > 1) rows.back().push_back(fmt::format("x {}", repeats));
  }
  return section(fmt::format("graphs: {}", pieces.size()), rows);
}

std::string data_section(const RunFile& file) {
  std::vector<Row> rows{{"train", data::describe(file.train_loader)}};
  if (file.eval_loader) rows.push_back({"eval", data::describe(*file.eval_loader)});
  return section("data", rows);
}

std::string step_section(const Traced& traced, const Program& step) {
  const Settings& settings = traced.file.settings;
  std::vector<Row> rows;
  const auto add = [&](const std::string& action) {
    rows.push_back({fmt::format("{}.", rows.size() + 1), action});
  };
  add(fmt::format("read {} of {}", counted(settings.microbatches, "microbatch", "es"),
                  counted(traced.file.train_loader.batch_size, "record")));
  if (traced.counts) add("run `counts` on each, for the masked means");
  add("run `gradient` on each, and average");
  add("stop unless the loss and the gradient are finite");
  if (settings.clip_norm) add(fmt::format("clip the gradient's norm at {}", *settings.clip_norm));
  add("update each parameter as its group says");
  std::string log = "log";
  for (const std::string& metric : step.metrics) log += ' ' + metric;
  add(log);
  if (traced.evaluation) {
    add(settings.eval_every == 0 ? "run `evaluation` after the last step"
                                 : fmt::format("run `evaluation` every {}, and after the last",
                                               counted(settings.eval_every, "step")));
  }
  return section(fmt::format("one step of {}", settings.steps > 0 ? std::to_string(settings.steps)
                                                                  : length_of(settings)),
                 rows);
}

std::string ranks_section(const Traced& traced, const Program& step) {
  if (traced.ranks == 1) return "";
  const int64_t each = traced.file.settings.microbatches / traced.ranks;
  const auto sent = double(ranks::bytes_sent(*step.graph, traced.ranks));
  return '\n' +
         section(fmt::format("each of {} ranks, in a step", traced.ranks),
                 {{"runs", counted(each, "microbatch", "es")}, {"sends", scaled(sent, "B")}});
}

std::string cost_section(const Traced& traced, const Program& step, int64_t working_bytes,
                         int64_t evaluation_bytes) {
  const double flops = flops_of(*step.graph) * double(traced.ranks);
  const Memory memory = memory_of(traced, std::max(working_bytes, evaluation_bytes));
  const auto bytes = [](int64_t count) { return scaled(double(count), "B"); };
  std::vector<Row> products{{"step", scaled(flops, "FLOP")}};
  if (const int64_t steps = traced.file.settings.steps; steps > 0) {
    products.push_back({"run", scaled(flops * double(steps), "FLOP")});
  }
  std::string peak = bytes(memory.activations);
  if (evaluation_bytes > working_bytes) {
    peak += fmt::format(" in evaluation, and {} in a step", bytes(working_bytes));
  }
  return section("FLOPs of matrix products", products) + '\n' +
         section(traced.ranks > 1 ? "memory of each rank" : "memory",
                 {{"parameters", bytes(memory.parameters)},
                  {"optimizer", bytes(memory.optimizer)},
                  {"data", bytes(memory.data)},
                  {"peak activations", peak},
                  {"total", bytes(memory.total())}});
}

std::vector<std::string> step_input_names(const Traced& traced) {
  std::vector<std::string> names;
  for (const State& state : traced.states) names.push_back(state.name);
  names.insert(names.end(), {"seed", "step"});
  for (const data::FieldSpec& field : traced.file.train_loader.fields) names.push_back(field.name);
  return names;
}

}  // namespace

std::string check_text(const Experiment& experiment) {
  const Traced& traced = experiment.traced();
  return fmt::format("ok: {}, {}, {}\n", counted(std::ssize(traced.parameters), "parameter"),
                     counted(std::ssize(traced.pieces()), "graph"),
                     length_of(experiment.settings()));
}

std::string explain_text(const Experiment& experiment, const Program& step, int64_t working_bytes,
                         int64_t evaluation_bytes) {
  const Traced& traced = experiment.traced();
  return fmt::format(
      "{}\n{}\n{}\n{}\n{}\n{}", parameters_section(traced), groups_section(traced),
      graphs_section(traced), data_section(traced.file), step_section(traced, step),
      cost_section(traced, step, working_bytes, evaluation_bytes) + ranks_section(traced, step));
}

std::string explain_graph(Experiment& experiment, const std::string& name, bool as_dot) {
  const Traced& traced = experiment.traced();
  const auto print = as_dot ? ir::to_dot : ir::to_text;
  if (name == "step") return print(*experiment.link_step().graph, step_input_names(traced));
  std::vector<std::string> known{"step"};
  for (const Piece* piece : traced.pieces()) {
    known.push_back(piece->name);
    if (piece->name != name && without_indices(piece->name) != name) continue;
    std::vector<std::string> input_names;
    for (const Id input : piece->inputs) {
      const auto found = traced.input_names.find(input);
      input_names.push_back(found == traced.input_names.end() ? "stream" : found->second);
    }
    return print(*piece->graph, input_names);
  }
  const std::string advice = did_you_mean(name, known);
  throw UsageError(fmt::format("there is no graph `{}`{}", name,
                               advice.empty() ? "; `explain` lists them" : advice));
}

}  // namespace sx::report
