#include "core/weights/states.hpp"

#include "support/safetensors.hpp"

namespace sx::weights {

States::States(host::Device& on, std::vector<experiment::State> declared)
    : device(on), list(std::move(declared)) {
  for (const auto& state : list) buffers.push_back(device.allocate(size_t(state.type.bytes())));
}

void States::read(size_t state, const std::function<void(std::string_view)>& take) const {
  constexpr size_t piece_bytes = size_t{4} << 20;
  const auto bytes = size_t(list[state].type.bytes());
  std::string piece;
  for (size_t offset = 0; offset < bytes; offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, bytes - offset));
    device.download(piece.data(), buffers[state], piece.size(), offset);
    take(piece);
  }
}

void load_weights(StoredWeights& stored, const States& states) {
  for (size_t i = 0; i < states.list.size(); ++i) {
    if (!stored.has(states.list[i].name)) continue;
    const std::string_view elements = stored.read(states.list[i]);
    states.device.upload(states.buffers[i], elements.data(), elements.size());
  }
}

void save_weights(const std::filesystem::path& path, const States& states, int64_t step,
                  const experiment::ModelSettings& settings) {
  std::vector<std::pair<std::string, Type>> parameters;
  for (const auto& [name, type, is_parameter] : states.list) {
    if (is_parameter) parameters.emplace_back(name, type);
  }
  support::AtomicFile file(path);
  file.write(support::safetensors_header(parameters, metadata_of(step, settings)));
  for (size_t i = 0; i < states.list.size(); ++i) {
    if (states.list[i].is_parameter)
      states.read(i, [&](std::string_view piece) { file.write(piece); });
  }
  file.commit();
}

}  // namespace sx::weights
