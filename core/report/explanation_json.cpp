#include <nlohmann/json.hpp>

#include "core/data/describe.hpp"
#include "core/experiment/summary.hpp"
#include "core/ranks/sums.hpp"
#include "core/report/explanation.hpp"

namespace sx::report {

using namespace experiment;

namespace {

using Json = nlohmann::ordered_json;

// Names come from the user's file, so they need not be valid UTF-8.
std::string dump(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

void add_length(Json& json, const Settings& settings) {
  if (settings.steps > 0) json["steps"] = settings.steps;
  if (settings.epochs) json["epochs"] = *settings.epochs;
}

}  // namespace

std::string check_json(const Experiment& experiment) {
  const Traced& traced = experiment.traced();
  Json json{{"ok", true},
            {"parameters", traced.parameters.size()},
            {"elements", parameter_elements(traced)},
            {"graphs", traced.pieces().size()}};
  add_length(json, experiment.settings());
  return dump(json);
}

std::string explain_json(const Experiment& experiment, const Program& step, int64_t working_bytes,
                         int64_t evaluation_bytes) {
  const Traced& traced = experiment.traced();
  const Settings& settings = experiment.settings();
  Json json;
  for (size_t i = 0; i < traced.parameters.size(); ++i) {
    const State& state = traced.states[i];
    json["parameters"].push_back({{"name", state.name},
                                  {"dtype", name_of(state.type.dtype)},
                                  {"shape", state.type.shape()},
                                  {"group", traced.groups[traced.parameters[i].group].label}});
  }
  for (const Group& group : traced.groups) {
    json["groups"].push_back({{"name", group.label},
                              {"optimizer", describe(group)},
                              {"parameters", group.members.size()},
                              {"elements", elements_of(traced, group)}});
  }
  for (const Piece* piece : traced.pieces()) {
    json["graphs"].push_back({{"name", piece->name}, {"nodes", piece->graph->node_count}});
  }
  json["data"]["train"] = data::describe(experiment.train_loader());
  if (experiment.eval_loader()) json["data"]["eval"] = data::describe(*experiment.eval_loader());
  add_length(json, settings);
  json["step"] = {{"microbatches", settings.microbatches},
                  {"batch-size", experiment.train_loader().batch_size},
                  {"clip-norm", settings.clip_norm ? Json(*settings.clip_norm) : Json()},
                  {"metrics", step.metrics}};
  json["flops"] = flops_of(*step.graph) * double(traced.ranks);
  json["ranks"] = {{"count", traced.ranks},
                   {"bytes-sent", ranks::bytes_sent(*step.graph, traced.ranks)}};
  const Memory memory = memory_of(traced, std::max(working_bytes, evaluation_bytes));
  json["memory"] = {{"parameters", memory.parameters},
                    {"optimizer", memory.optimizer},
                    {"data", memory.data},
                    {"activations", memory.activations},
                    {"total", memory.total()}};
  return dump(json);
}

}  // namespace sx::report
