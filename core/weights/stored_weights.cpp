#include "core/weights/stored_weights.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <set>

#include "core/base/error.hpp"
#include "core/data/convert.hpp"
#include "core/experiment/parameters.hpp"
#include "core/weights/checksum.hpp"
#include "support/json.hpp"

namespace sx::weights {
namespace {

using experiment::State;
using nlohmann::json;

constexpr std::string_view setting_prefix = "set:";

std::string first_few(const std::vector<std::string>& problems) {
  constexpr size_t most = 5;
  std::string text;
  for (size_t i = 0; i < std::min(most, problems.size()); ++i) text += "\n  " + problems[i];
  if (problems.size() > most) text += fmt::format("\n  and {} more", problems.size() - most);
  return text;
}

// A band of rows at a time, so that each line of the cache is read and written once.
void transpose_floats(std::string_view from, int64_t rows, int64_t columns, char* to) {
  constexpr int64_t band = 32, size = sizeof(float);
  for (int64_t first = 0; first < rows; first += band) {
    for (int64_t column = 0; column < columns; ++column) {
      for (int64_t row = first; row < std::min(first + band, rows); ++row) {
        std::memcpy(to + (column * rows + row) * size, &from[(row * columns + column) * size],
                    size);
      }
    }
  }
}

bool holds_nan(std::string_view floats) {
  int found = 0;  // with no way out of this loop, it runs on vectors
  for (size_t i = 0; i < floats.size() / sizeof(float); ++i) {
    float x = 0;
    std::memcpy(&x, floats.data() + i * sizeof x, sizeof x);
    found |= int(std::isnan(x));
  }
  return found != 0;
}

json read_config(const std::filesystem::path& path) {
  try {
    json config = support::parse_json(support::MappedFile(path).bytes());
    if (!config.is_object()) throw Error(path.string() + " is not a JSON object");
    return config;
  } catch (const json::exception& fault) {
    const std::string_view what = fault.what();  // after the library's "[code] "
    throw Error(fmt::format("{}: {}", path.string(), what.substr(what.find(' ') + 1)));
  }
}

// Some releases of transformers gather related settings into an object.
const json* find_setting(const json& config, const std::string& key) {
  if (config.contains(key)) return &config[key];
  for (const json& group : config) {
    if (group.contains(key)) return &group[key];
  }
  return nullptr;
}

std::filesystem::path not_a_folder(const std::filesystem::path& path) {
  if (std::error_code absent; !is_directory(path, absent)) return path;
  const std::filesystem::path model = path / "model.safetensors";
  throw Error(fmt::format("{} is a folder, but weights are one .safetensors file{}", path.string(),
                          exists(model) ? "; did you mean " + model.string() + "?" : ""));
}

std::optional<int64_t> step_in(const std::string& text) {
  int64_t step = 0;
  const char* const end = text.data() + text.size();
  const bool is_step = std::from_chars(text.data(), end, step).ptr == end && step > 0;
  return is_step ? std::optional(step) : std::nullopt;
}

}  // namespace

support::Metadata metadata_of(int64_t step, const experiment::ModelSettings& settings) {
  support::Metadata metadata{{"step", std::to_string(step)}};
  for (const auto& [name, text] : settings) metadata[std::string(setting_prefix) + name] = text;
  return metadata;
}

StoredWeights::StoredWeights(const std::filesystem::path& path, std::vector<State> parameters,
                             const std::optional<experiment::HuggingFace>& format,
                             const experiment::PartialLoad& partial, const lang::Module* run_file)
    : path_(path), file_(not_a_folder(path)) {
  support::Metadata metadata;
  try {
    const auto stored = support::parse_safetensors(file_.bytes(), &metadata);
    step_ = step_in(metadata["step"]);
    for (const auto& [name, array] : stored) tensors_[name] = {array};
    if (tensors_.erase(checksum_name) > 0) {  // a checkpoint, with the optimizer's "weight:m" too
      verify_checksum(file_, stored);
      std::erase_if(tensors_,
                    [](const auto& it) { return it.first.find(':') != std::string::npos; });
    }
  } catch (const std::runtime_error& failure) {
    throw Error(fmt::format("{}: {}", path.string(), failure.what()));
  }
  undo_pytorch_additions(parameters);
  const auto fits = [&](const State& parameter) {
    return has(parameter.name) &&
           shape_of(tensors_[parameter.name].array) == parameter.type.shape();
  };
  std::string part;
  if (format && translate(*format)) {
    check_config(*format);
  } else if (!partial.takes_what_fits || std::ranges::none_of(parameters, fits)) {
    part = find_part(parameters, partial.left_out);
    rename([&](const std::string& name) { return part + name; });
  }
  for (const std::string& glob : partial.left_out) leave_out(glob, parameters);
  match(parameters, partial.takes_what_fits);
  // In the file of a larger model, a name may stand for another setting.
  if (run_file != nullptr && part.empty()) check_settings(metadata, *run_file);
}

void StoredWeights::rename(const std::function<std::string(const std::string&)>& new_name) {
  for (const auto& [name, tensor] : std::exchange(tensors_, {})) {
    if (!tensors_.emplace(new_name(name), tensor).second)
      throw Error(fmt::format("{}: two tensors stand for {}", path_.string(), new_name(name)));
  }
}

// Those of batch norm, of torch.compile and of DistributedDataParallel.
void StoredWeights::undo_pytorch_additions(const std::vector<State>& parameters) {
  const auto is_ours = [&](std::string_view word) {
    return std::ranges::any_of(
        parameters, [&](const State& state) { return state.name.find(word) != std::string::npos; });
  };
  if (constexpr std::string_view count = "num_batches_tracked"; !is_ours(count)) {
    std::erase_if(tensors_, [&](const auto& entry) { return entry.first.ends_with(count); });
  }
  if (constexpr std::string_view compiled = "_orig_mod."; !is_ours(compiled)) {
    rename([&](std::string name) {
      const size_t at = name.find(compiled);
      return at == std::string::npos ? name : name.erase(at, compiled.size());
    });
  }
  constexpr std::string_view shared = "module.";
  const auto is_shared = [&](const auto& entry) { return entry.first.starts_with(shared); };
  const auto is_stored = [&](const State& state) { return has(state.name); };
  if (std::ranges::all_of(tensors_, is_shared) && std::ranges::none_of(parameters, is_stored)) {
    rename([&](const std::string& name) { return name.substr(shared.size()); });
  }
}

// The path, with its last dot, of the one part of the model that has a place for every tensor that
// is not left out. It is "" if the whole model has, or if no part has.
std::string StoredWeights::find_part(const std::vector<State>& parameters,
                                     const std::vector<std::string>& left_out) const {
  std::map<std::string, Shape> shapes;
  std::set<std::string> paths{""};
  for (const auto& [name, type, is_parameter] : parameters) {
    shapes[name] = type.shape();
    for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      paths.insert(name.substr(0, dot + 1));
    }
  }
  const auto takes_all = [&](const std::string& path, bool by_shape) {
    bool takes_any = false;
    for (const auto& [name, tensor] : tensors_) {
      const std::string full = path + name;
      const auto matches = [&](const std::string& glob) { return experiment::matches(glob, full); };
      if (std::ranges::any_of(left_out, matches)) continue;
      const auto ours = shapes.find(full);
      if (ours == shapes.end() || (by_shape && ours->second != shape_of(tensor.array)))
        return false;
      takes_any = true;
    }
    return takes_any;
  };
  for (const bool by_shape : {true, false}) {  // by name alone, `match` can say what is misshapen
    std::vector<std::string> found;
    for (const std::string& path : paths) {
      if (!takes_all(path, by_shape)) continue;
      if (path.empty()) return "";
      found.push_back(path.substr(0, path.size() - 1));
    }
    if (found.size() == 1) return found[0] + '.';
    if (found.empty() || !by_shape) continue;
    throw Error(fmt::format("{} fits several parts of the model; name all but one in :partial:{}",
                            path_.string(), first_few(found)));
  }
  return "";
}

void StoredWeights::check_settings(const support::Metadata& metadata,
                                   const lang::Module& run_file) const {
  experiment::ModelSettings settings;
  for (const auto& [key, text] : metadata) {
    if (key.starts_with(setting_prefix)) settings[key.substr(setting_prefix.size())] = text;
  }
  const std::vector<std::string> forgotten = experiment::forgotten_settings(settings, run_file);
  if (forgotten.empty()) return;
  throw Error(
      fmt::format("{} was trained with --set {}, which changes what the model computes\n"
                  "  give that here too, or --set another value to differ on purpose",
                  path_.string(), fmt::join(forgotten, " --set ")));
}

// Gives our names to the tensors that have theirs, and returns whether there were any.
bool StoredWeights::translate(const experiment::HuggingFace& format) {
  const auto take = [&](const std::string& name) {
    return tensors_.extract(has(name) ? name : format.prefix + name);
  };
  for (const auto& [copy, first] : format.copies) {
    auto second = take(copy);
    if (second.empty()) continue;
    const auto original = take(first);
    if (!original.empty() && bytes_of(original.mapped().array) != bytes_of(second.mapped().array)) {
      throw Error(fmt::format("{}: {} and {} differ, but the model ties them", path_.string(), copy,
                              first));
    }
    tensors_[first] = second.mapped();
  }
  bool is_theirs = false;
  for (const auto& [ours, theirs] : format.tensors) {
    if (has(ours)) continue;
    const auto stored = take(theirs.name);
    if (stored.empty()) continue;
    tensors_[ours] = {stored.mapped().array, theirs.is_transposed};
    is_theirs = true;
  }
  for (const std::string& glob : format.buffers) {
    std::erase_if(tensors_, [&](const auto& entry) {
      return is_theirs && experiment::matches(glob, entry.first);
    });
  }
  return is_theirs;
}

// No shape would show a wrong number of heads, say.
void StoredWeights::check_config(const experiment::HuggingFace& format) const {
  const std::filesystem::path path = path_.parent_path() / "config.json";
  if (!is_regular_file(path)) return;
  const json config = read_config(path);
  std::vector<std::string> problems;
  for (const auto& [key, ours] : format.arithmetic) {
    const json* theirs = find_setting(config, key);
    if (theirs == nullptr || *theirs == json::parse(ours)) continue;
    problems.push_back(fmt::format("{} is {}, but the model's is {}", key, theirs->dump(), ours));
  }
  if (!problems.empty())
    throw Error(path.string() + " does not match the model:" + first_few(problems));
}

void StoredWeights::leave_out(const std::string& glob, std::vector<State>& parameters) {
  std::vector<std::string> names;
  std::vector<std::string> lines;
  for (const State& parameter : parameters) {
    names.push_back(parameter.name);
    if (experiment::matches(glob, parameter.name)) lines.push_back(parameter.name + " starts anew");
  }
  std::erase_if(parameters,
                [&](const State& state) { return experiment::matches(glob, state.name); });
  const auto is_left_out = [&](const auto& entry) {
    return experiment::matches(glob, entry.first);
  };
  if (std::erase_if(tensors_, is_left_out) == 0 && lines.empty()) {
    throw Error(fmt::format(":partial \"{}\" matches nothing in the model or in {}{}", glob,
                            path_.string(), experiment::suggest_path(glob, names)));
  }
  left_out_ += first_few(lines);
}

// Keeps only the tensors that fit.
void StoredWeights::match(const std::vector<State>& parameters, bool is_lenient) {
  std::map<std::string, Tensor> unmatched = std::exchange(tensors_, {});
  std::vector<std::string> missing;
  std::vector<std::string> misshapen;
  for (const State& parameter : parameters) {
    const std::string& name = parameter.name;
    auto stored = unmatched.extract(name);
    if (stored.empty()) {
      missing.push_back(fmt::format("{} is missing", name));
      continue;
    }
    Shape shape = shape_of(stored.mapped().array);
    if (stored.mapped().is_transposed) std::ranges::reverse(shape);
    if (shape != parameter.type.shape()) {
      misshapen.push_back(fmt::format("{} is {}, but the model's is {}", name, to_string(shape),
                                      to_string(parameter.type.shape())));
    } else if (is_float(parameter.type.dtype) && stored.mapped().array.storage < SX_STORED_F16) {
      misshapen.push_back(fmt::format("{} holds integers, but the model's holds floats", name));
    } else {
      tensors_.insert(std::move(stored));
    }
  }
  std::vector<std::string> extra;
  for (const auto& [name, tensor] : unmatched) extra.push_back(name + " is not in the model");
  const std::string problems = first_few(missing) + first_few(extra) + first_few(misshapen);
  if (tensors_.empty() || (!problems.empty() && !is_lenient)) {
    throw Error(path_.string() + " does not match the model:" + left_out_ + problems);
  }
  left_out_ += problems;
}

std::string_view StoredWeights::read(const State& parameter, bool transposed) {
  file_.release_pages();
  const auto& [array, is_transposed] = tensors_.at(parameter.name);
  const Type& type = parameter.type;
  std::string_view elements = bytes_of(array);
  if (array.storage != storage_of(type.dtype)) {
    converted_.resize(size_t(type.bytes()));
    if (const auto misfit = data::convert(array.storage, array.elements, type.count(), type.dtype,
                                          converted_.data())) {
      throw Error(fmt::format("{}: {} holds {}, which does not fit :{}", path_.string(),
                              parameter.name, misfit->value, name_of(type.dtype)));
    }
    elements = converted_;
  }
  if (type.dtype == SX_F32 && holds_nan(elements)) {
    throw Error(fmt::format("{}: {} holds nan", path_.string(), parameter.name));
  }
  if (is_transposed == transposed) return elements;
  transposed_.resize(elements.size());
  transpose_floats(elements, array.dims[0], array.dims[1], transposed_.data());
  return transposed_;
}

}  // namespace sx::weights
