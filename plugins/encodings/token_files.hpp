// Files of token ids, as nanoGPT and llm.c write them.
#pragma once

#include "plugins/encodings/array_file.hpp"

namespace sx::encodings {

// Little-endian ids and nothing else.
struct BareTokens : ArrayFile {
  static constexpr const char* unit = "token";
  BareTokens(const char* path, sx_storage storage);
};

// 256 int32 (magic, version, count and zeros), then the ids.
struct Shard : ArrayFile {
  static constexpr const char* unit = "token";
  explicit Shard(const char* path);
};

}  // namespace sx::encodings
