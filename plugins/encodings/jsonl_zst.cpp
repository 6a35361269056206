// "jsonl.zst": JSON Lines, compressed with Zstandard.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/json_lines.hpp"
#include "plugins/encodings/zstd.hpp"

namespace {

using namespace sx::encodings;

struct Reader : JsonLines {
  explicit Reader(const char* path) : JsonLines(std::make_unique<ZstdFile>(path)) {}
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("jsonl.zst")); });
}
