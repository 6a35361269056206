#include "core/train/weights.hpp"

#include <fmt/core.h>

#include <map>

#include "core/base/error.hpp"
#include "core/data/convert.hpp"
#include "support/file.hpp"
#include "support/safetensors.hpp"

namespace sx::train {
namespace {

namespace fs = std::filesystem;

using Arrays = std::map<std::string, sx_array>;

Arrays parse(const fs::path& path, const support::MappedFile& file) {
  Arrays arrays;
  try {
    for (const auto& [name, array] : support::parse_safetensors(file.bytes())) arrays[name] = array;
  } catch (const std::runtime_error& failure) {
    throw Error(fmt::format("{}: {}", path.string(), failure.what()));
  }
  return arrays;
}

std::string first_few(const std::vector<std::string>& problems) {
  constexpr size_t most = 5;
  std::string text;
  for (size_t i = 0; i < std::min(most, problems.size()); ++i) text += "\n  " + problems[i];
  if (problems.size() > most) text += fmt::format("\n  and {} more", problems.size() - most);
  return text;
}

void check_match(const fs::path& path, Arrays unmatched, const States& states) {
  std::vector<std::string> missing;
  std::vector<std::string> misshapen;
  for (const auto& [name, type, is_parameter] : states.list) {
    if (!is_parameter) continue;
    const auto stored = unmatched.extract(name);
    if (stored.empty()) {
      missing.push_back(fmt::format("{} is missing", name));
    } else if (shape_of(stored.mapped()) != type.shape()) {
      misshapen.push_back(fmt::format("{} is {}, but the model's is {}", name,
                                      to_string(shape_of(stored.mapped())),
                                      to_string(type.shape())));
    } else if (is_float(type.dtype) && stored.mapped().storage < SX_STORED_F16) {
      misshapen.push_back(fmt::format("{} holds integers, but the model's holds floats", name));
    }
  }
  std::vector<std::string> extra;
  for (const auto& [name, array] : unmatched) extra.push_back(name + " is not in the model");
  const std::string problems = first_few(missing) + first_few(extra) + first_few(misshapen);
  if (!problems.empty()) throw Error(path.string() + " does not match the model:" + problems);
}

}  // namespace

States::States(host::Device& on, std::vector<experiment::State> declared)
    : device(on), list(std::move(declared)) {
  for (const auto& state : list) buffers.push_back(device.allocate(size_t(state.type.bytes())));
}

void load_weights(const fs::path& path, const States& states) {
  const support::MappedFile file(path);
  const Arrays arrays = parse(path, file);
  check_match(path, arrays, states);

  std::vector<char> converted;
  for (size_t i = 0; i < states.list.size(); ++i) {
    const auto& [name, type, is_parameter] = states.list[i];
    if (!is_parameter) continue;
    const sx_array& array = arrays.at(name);
    const void* elements = array.elements;
    if (array.storage != storage_of(type.dtype)) {
      converted.resize(size_t(type.bytes()));
      if (const auto misfit =
              data::convert(array.storage, elements, type.count(), type.dtype, converted.data())) {
        throw Error(fmt::format("{}: {} holds {}, which does not fit :{}", path.string(), name,
                                misfit->value, name_of(type.dtype)));
      }
      elements = converted.data();
    }
    states.device.upload(states.buffers[i], elements, size_t(type.bytes()));
    file.release_pages();
  }
}

void save_weights(const fs::path& path, const States& states) {
  std::vector<std::pair<std::string, Type>> parameters;
  for (const auto& [name, type, is_parameter] : states.list) {
    if (is_parameter) parameters.emplace_back(name, type);
  }
  support::AtomicFile file(path);
  file.write(support::safetensors_header(parameters));
  std::string elements;
  for (size_t i = 0; i < states.list.size(); ++i) {
    if (!states.list[i].is_parameter) continue;
    elements.resize(size_t(states.list[i].type.bytes()));
    states.device.download(elements.data(), states.buffers[i], elements.size());
    file.write(elements);
  }
  file.commit();
}

}  // namespace sx::train
