// What a plugin offers, checked and copied into this version's structs. An older plugin's are
// shorter, so whatever has been appended since is null here.
#pragma once

#include <sexpgpu/abi.h>

#include <vector>

namespace sx::host {

struct OfferedModule {
  const char* name;
  const char* source;
  std::vector<sx_function> functions;
};

struct Offers {
  // Throws if the version does not fit, or a member that the ABI requires is null.
  explicit Offers(const sx_plugin& plugin);

  uint32_t abi_major, abi_minor;
  std::vector<OfferedModule> modules;
  std::vector<sx_backend> backends;
  std::vector<sx_encoding> encodings;
  std::vector<sx_sink> sinks;
  std::vector<sx_pack> packs;
  std::vector<sx_tokenizer> tokenizers;
  std::vector<sx_collective> collectives;
};

}  // namespace sx::host
