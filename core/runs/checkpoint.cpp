#include "core/runs/checkpoint.hpp"

#include <fmt/core.h>

#include <charconv>

#include "core/base/digest.hpp"
#include "core/weights/checksum.hpp"
#include "support/file.hpp"
#include "support/safetensors.hpp"

namespace sx::runs {
namespace {

namespace fs = std::filesystem;

constexpr const char* version = "1";

struct Contents {
  Bookmark bookmark;
  std::vector<const void*> elements;  // for each state
};

template <class Number>
Number number_in(support::Metadata& metadata, const std::string& key) {
  const std::string_view text = metadata[key];
  Number number = 0;
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  if (failure != std::errc() || end != text.end() || (std::is_integral_v<Number> && number < 0))
    throw std::runtime_error(fmt::format("its `{}` is \"{}\"", key, text));
  return number;
}

Contents verify(const support::MappedFile& file, const weights::States& states) {
  support::Metadata metadata;
  const auto tensors = support::parse_safetensors(file.bytes(), &metadata);
  std::map<std::string, sx_array> arrays;
  for (const auto& [name, array] : tensors) arrays[name] = array;
  if (metadata["checkpoint"] != version) {
    throw std::runtime_error(fmt::format("its version is \"{}\", and this sexpgpu reads {}",
                                         metadata["checkpoint"], version));
  }

  Contents contents;
  for (const experiment::State& state : states.list) {
    const auto stored = arrays.find(state.name);
    if (stored == arrays.end() || stored->second.storage != storage_of(state.type.dtype) ||
        shape_of(stored->second) != state.type.shape()) {
      throw std::runtime_error(fmt::format("it lacks {} {}", state.name, to_string(state.type)));
    }
    contents.elements.push_back(stored->second.elements);
  }
  weights::verify_checksum(file, tensors);

  contents.bookmark = {
      {number_in<int64_t>(metadata, "step"), number_in<int64_t>(metadata, "records"),
       number_in<double>(metadata, "loss")},
      metadata["data"]};
  return contents;
}

}  // namespace

void save_checkpoint(const fs::path& path, const weights::States& states, const Bookmark& bookmark,
                     const experiment::ModelSettings& settings) {
  std::vector<std::pair<std::string, Type>> tensors;
  for (const experiment::State& state : states.list) tensors.emplace_back(state.name, state.type);
  tensors.emplace_back(weights::checksum_name, Type(SX_U8, {weights::checksum_bytes}));
  const Result& result = bookmark.result;
  support::Metadata metadata = weights::metadata_of(result.steps, settings);
  metadata.insert({{"checkpoint", version},
                   {"records", std::to_string(result.records)},
                   {"loss", fmt::format("{}", result.loss)},
                   {"data", bookmark.data_position}});
  const std::string header = support::safetensors_header(tensors, metadata);

  support::AtomicFile file(path);
  Digest digest;
  digest.add(header);
  file.write(header);
  for (size_t i = 0; i < states.list.size(); ++i) {
    digest.add_pieces([&](const Digest::Take& take) {
      states.read(i, [&](std::string_view piece) {
        take(piece);
        file.write(piece);
      });
    });
  }
  const uint64_t checksum = digest.value();
  file.write({reinterpret_cast<const char*>(&checksum), weights::checksum_bytes});
  file.commit();
}

Bookmark load_checkpoint(const fs::path& path, const weights::States& states) {
  const support::MappedFile file(path);
  Contents contents;
  try {
    contents = verify(file, states);
  } catch (const std::runtime_error& damage) {
    throw DamagedCheckpoint(fmt::format("{} is damaged: {}", path.string(), damage.what()));
  }
  for (size_t i = 0; i < states.list.size(); ++i) {
    states.device.upload(states.buffers[i], contents.elements[i],
                         size_t(states.list[i].type.bytes()));
    file.release_pages();
  }
  return contents.bookmark;
}

}  // namespace sx::runs
