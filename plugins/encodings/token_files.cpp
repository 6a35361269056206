#include "plugins/encodings/token_files.hpp"

#include <fmt/core.h>

#include <cstring>

namespace sx::encodings {
namespace {

struct ShardHeader {
  uint32_t magic, version, count;
};
constexpr int64_t header_bytes = 1024;

struct ShardFormat {
  uint32_t magic, version;
  sx_storage storage;
};
constexpr std::array<ShardFormat, 2> formats{
    {{20240520, 1, SX_STORED_U16}, {20240801, 7, SX_STORED_U32}}};

ShardHeader header_of(std::string_view file) {
  ShardHeader header{};
  if (file.size() >= sizeof header) std::memcpy(&header, file.data(), sizeof header);
  return header;
}

const ShardFormat* format_of(const ShardHeader& header) {
  const auto* found = std::ranges::find(formats, header.magic, &ShardFormat::magic);
  return found == formats.end() ? nullptr : found;
}

}  // namespace

BareTokens::BareTokens(const char* path, sx_storage storage) : ArrayFile(path, "tokens") {
  const std::string_view file = file_.bytes();
  if (format_of(header_of(file)) != nullptr) {
    throw std::runtime_error("this is an llm.c shard, with a header; use :encoding \"llmc\"");
  }
  if (file.starts_with("\x93NUMPY")) {
    throw std::runtime_error("this is an NPY file, with a header; use :encoding \"npy\"");
  }
  if (std::ssize(file) % size_of(storage) != 0) {
    throw std::runtime_error(fmt::format("its {} bytes are not a whole number of {}-byte tokens",
                                         file.size(), size_of(storage)));
  }
  array_ = {storage, 1, {std::ssize(file) / size_of(storage)}, std::span(file).data()};
}

Shard::Shard(const char* path) : ArrayFile(path, "tokens") {
  const std::string_view file = file_.bytes();
  const ShardHeader header = header_of(file);
  const ShardFormat* format = format_of(header);
  if (format == nullptr) {
    throw std::runtime_error(
        R"(this is not an llm.c shard; tokens with no header need :encoding "u16" or "u32")");
  }
  if (header.version != format->version) {
    throw std::runtime_error(fmt::format("the shard has version {}, but only {} is known for it",
                                         header.version, format->version));
  }
  const int64_t expected = header_bytes + header.count * size_of(format->storage);
  if (std::ssize(file) != expected) {
    throw std::runtime_error(fmt::format("the shard's {} tokens need {} bytes, but it has {}",
                                         header.count, expected, file.size()));
  }
  array_ = {format->storage, 1, {header.count}, file.data() + header_bytes};
}

}  // namespace sx::encodings
