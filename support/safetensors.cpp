#include "support/safetensors.hpp"

#include <fmt/core.h>

#include <cstring>

#include "support/array.hpp"
#include "support/json.hpp"

namespace sx::support {
namespace {

using nlohmann::json;

constexpr size_t length_bytes = sizeof(uint64_t);
constexpr uint64_t longest_header = 100'000'000;

// In the order of sx_storage.
constexpr auto storage_names = std::to_array<std::string_view>(
    {"BOOL", "U8", "I8", "U16", "I16", "U32", "I32", "U64", "I64", "F16", "BF16", "F32", "F64"});

template <class... Arguments>
[[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...));
}

sx_array parse_tensor(const std::string& name, const json& entry, std::string_view data) {
  const auto dtype = entry.at("dtype").get<std::string>();
  Shape shape;
  for (const json& size : entry.at("shape").get_ref<const json::array_t&>())
    shape.push_back(integer_in(size));
  const auto begin = integer_in<uint64_t>(entry.at("data_offsets").at(0));
  const auto end = integer_in<uint64_t>(entry.at("data_offsets").at(1));

  const auto* const known = std::ranges::find(storage_names, dtype);
  if (known == storage_names.end()) fail("tensor `{}` has the unsupported dtype {}", name, dtype);
  if (shape.size() > SX_MAX_RANK) fail("tensor `{}` has more than {} axes", name, SX_MAX_RANK);
  sx_array array{sx_storage(known - storage_names.begin()), int32_t(shape.size())};
  std::ranges::copy(shape, array.dims);

  const std::optional<int64_t> bytes = declared_bytes(array);
  if (!bytes) fail("tensor `{}` has the impossible shape {}", name, to_string(shape));
  if (end < begin || end - begin != uint64_t(*bytes)) {
    fail("tensor `{}` is {}{}, which takes {} bytes, but its offsets are {} and {}", name, dtype,
         to_string(shape), *bytes, begin, end);
  }
  if (end > data.size()) fail("the file ends before tensor `{}` does; is it truncated?", name);
  array.elements = data.data() + begin;
  return array;
}

// As torch.save writes one: in a zip archive, or bare, as it once did.
bool is_pytorch_pickle(std::string_view file) {
  constexpr size_t first_entry = 512;
  return file.starts_with("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46") ||
         (file.starts_with("PK") &&
          file.substr(0, first_entry).find("data.pkl") != std::string::npos);
}

}  // namespace

std::vector<StoredTensor> parse_safetensors(std::string_view file, Metadata* metadata) {
  if (file.size() <= length_bytes || file[length_bytes] != '{') {
    if (!is_pytorch_pickle(file)) fail("not a safetensors file");
    fail(
        "a PyTorch pickle, not a safetensors file; convert its state dict in Python:\n"
        "  tensors = {{k: v.contiguous().clone() for k, v in torch.load(FILE, \"cpu\").items()}}\n"
        "  safetensors.torch.save_file(tensors, \"model.safetensors\")");
  }
  uint64_t length = 0;
  std::memcpy(&length, file.data(), length_bytes);
  file.remove_prefix(length_bytes);
  if (length > longest_header) fail("not a safetensors file");
  if (length > file.size()) fail("the file ends before its header does; is it truncated?");

  std::vector<StoredTensor> tensors;
  try {
    const json header = parse_json(file.substr(0, length));
    for (const auto& [name, entry] : header.items()) {
      if (name != "__metadata__") {
        tensors.push_back({name, parse_tensor(name, entry, file.substr(length))});
      } else if (metadata != nullptr) {
        for (const auto& [key, value] : entry.items()) {
          if (value.is_string()) (*metadata)[key] = value.get<std::string>();
        }
      }
    }
  } catch (const json::exception& failure) {
    fail("the safetensors header is damaged: {}", failure.what());
  }
  return tensors;
}

std::string safetensors_header(const std::vector<std::pair<std::string, Type>>& tensors,
                               const Metadata& metadata) {
  json header{{"__metadata__", metadata}};
  header["__metadata__"]["format"] = "pt";
  int64_t offset = 0;
  for (const auto& [name, type] : tensors) {
    header[name] = {{"dtype", storage_names.at(storage_of(type.dtype))},
                    {"shape", type.shape()},
                    {"data_offsets", {offset, offset + type.bytes()}}};
    offset += type.bytes();
  }
  std::string text = header.dump();
  text.append((length_bytes - text.size() % length_bytes) % length_bytes, ' ');
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), length_bytes) + text;
}

}  // namespace sx::support
