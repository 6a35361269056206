#include "core/weights/export.hpp"

#include <fmt/format.h>

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/data/tokenizer.hpp"
#include "core/weights/stored_weights.hpp"
#include "support/safetensors.hpp"

namespace sx::weights {
namespace {

namespace fs = std::filesystem;
using experiment::HuggingFace;

// A parameter that transformers does not know, such as a new head, keeps our name.
HuggingFace::Tensor stored_as(const HuggingFace& format, const std::string& name) {
  const auto found = format.tensors.find(name);
  return found == format.tensors.end() ? HuggingFace::Tensor{name} : found->second;
}

void write_weights(const fs::path& path, const std::vector<experiment::State>& parameters,
                   StoredWeights& weights, const HuggingFace& format) {
  std::vector<std::pair<std::string, Type>> header;
  for (const experiment::State& parameter : parameters) {
    const auto [name, is_transposed] = stored_as(format, parameter.name);
    Shape shape = parameter.type.shape();
    if (is_transposed) std::ranges::reverse(shape);
    header.emplace_back(name, Type(parameter.type.dtype, shape));
  }
  support::AtomicFile file(path);
  file.write(support::safetensors_header(header));
  for (const experiment::State& parameter : parameters) {
    file.write(weights.read(parameter, stored_as(format, parameter.name).is_transposed));
  }
  file.commit();
}

void write_config(const fs::path& path, HuggingFace format) {
  format.config.merge(format.arithmetic);
  std::vector<std::string> lines;
  for (const auto& [key, value] : format.config)
    lines.push_back(fmt::format("  {}: {}", as_json_string(key), value));
  support::AtomicFile file(path);
  file.write(fmt::format("{{\n{}\n}}\n", fmt::join(lines, ",\n")));
  file.commit();
}

}  // namespace

void export_to_transformers(const experiment::Experiment& experiment, host::Plugins& plugins,
                            const fs::path& weights, const fs::path& folder) {
  std::optional<HuggingFace> format = experiment.hugging_face();
  if (!format) {
    throw Error(
        "the model has no counterpart in transformers, as `gpt2` and `llama` have; any library "
        "can read its weights as they are");
  }
  const fs::path weights_path = folder / "model.safetensors";
  const fs::path config_path = folder / "config.json";
  for (const fs::path& path : {weights_path, config_path}) {
    if (exists(path))
      throw Error(path.string() + " already exists; remove it, or export elsewhere");
  }
  const auto& tokenizer = experiment.tokenizer();
  format->config["bos_token_id"] = format->config["eos_token_id"] =
      tokenizer ? std::to_string(data::Tokenizer(*tokenizer, plugins).end_of_text()) : "null";

  StoredWeights stored(weights, experiment);
  support::create_folder(folder);
  write_weights(weights_path, experiment.parameters(), stored, *format);
  write_config(config_path, *format);
}

}  // namespace sx::weights
