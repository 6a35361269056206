// "u8": bare bytes.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/token_files.hpp"

namespace {

struct Reader : sx::encodings::BareTokens {
  explicit Reader(const char* path) : BareTokens(path, SX_STORED_U8) {}
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("u8")); });
}
