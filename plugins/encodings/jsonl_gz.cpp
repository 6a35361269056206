// "jsonl.gz": JSON Lines, compressed with gzip.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/gzip.hpp"
#include "plugins/encodings/json_lines.hpp"

namespace {

using namespace sx::encodings;

struct Reader : JsonLines {
  explicit Reader(const char* path) : JsonLines(std::make_unique<GzipFile>(path)) {}
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("jsonl.gz")); });
}
