#include "core/runs/manifest.hpp"

#include "support/json.hpp"

namespace sx::runs {

using Json = nlohmann::ordered_json;
using support::count_in;
using support::integer_in;

NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::running, "running"},
                                      {Status::finished, "finished"},
                                      {Status::interrupted, "interrupted"},
                                      {Status::failed, "failed"}})

void to_json(nlohmann::json& json, const Fingerprint& file) {
  json = {{"path", file.path},       {"size", file.size},     {"modified", file.modified},
          {"changed", file.changed}, {"hashed", file.hashed}, {"hash", file.hash}};
}

void from_json(const nlohmann::json& json, Fingerprint& file) {
  file = {json.at("path"),
          integer_in(json.at("size")),
          integer_in(json.at("modified")),
          integer_in(json.at("changed")),
          count_in(json.at("hashed")),
          integer_in<uint64_t>(json.at("hash"))};
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, settings, graphs, data, weights)

namespace {

Json settings_json(const experiment::Settings& settings) {
  return {{"steps", settings.steps},
          {"microbatches", settings.microbatches},
          {"precision", name_of(settings.precision)},
          {"seed", settings.seed},
          {"eval-every", settings.eval_every},
          {"checkpoint-every", settings.checkpoint_every},
          {"clip-norm", settings.clip_norm ? Json(*settings.clip_norm) : Json()},
          {"weights", settings.weights ? Json(absolute(*settings.weights).string()) : Json()}};
}

Json result_json(const Result& result) {
  Json evaluation = Json::object();
  for (const auto& [name, value] : result.evaluation) evaluation[name] = value;
  return {{"steps", result.steps},
          {"records", result.records},
          {"loss", result.loss},
          {"evaluation", evaluation}};
}

Result parse_result(const Json& json) {
  Result result{count_in(json.at("steps")), count_in(json.at("records")), json.at("loss")};
  for (const auto& [name, value] : json.at("evaluation").items()) {
    result.evaluation.push_back({name, value.is_null() ? NAN : value.get<double>()});
  }
  return result;
}

}  // namespace

std::string to_json(const Manifest& manifest) {
  const Json json{
      {"versions", {{"sexpgpu", SEXPGPU_VERSION}, {"abi", {SX_ABI_MAJOR, SX_ABI_MINOR}}}},
      {"file", manifest.file},
      {"set", manifest.overrides},
      {"device", manifest.device},
      {"threads", manifest.threads},
      {"ranks", manifest.ranks},
      {"settings", settings_json(manifest.settings)},
      {"last-step", manifest.last_step},
      {"status", manifest.status},
      {"result", result_json(manifest.result)},
      {"identity", nlohmann::json(manifest.identity)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::optional<Manifest> parse_manifest(std::string_view text) {
  try {
    const Json json = support::parse_json<Json>(text);
    Manifest manifest{.device = json.at("device"),
                      .last_step = count_in(json.at("last-step")),
                      .identity = nlohmann::json(json.at("identity")).get<Identity>(),
                      .status = json.at("status").get<Status>(),
                      .result = parse_result(json.at("result"))};
    if (const Json& weights = json.at("settings").at("weights"); !weights.is_null()) {
      manifest.settings.weights = weights.get<std::string>();
      if (manifest.settings.weights->empty()) return std::nullopt;
    }
    return manifest;
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

}  // namespace sx::runs
