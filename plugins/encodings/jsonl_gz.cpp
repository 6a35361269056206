// "jsonl.gz": JSON Lines, compressed with gzip.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/gzip.hpp"
#include "plugins/encodings/json_lines.hpp"

namespace {

using sx::encodings::GzipFile;

struct Reader : sx::encodings::JsonLines {
  explicit Reader(const char* path)
      : JsonLines(std::bind_front(&GzipFile::read, std::make_shared<GzipFile>(path))) {}
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("jsonl.gz")); });
}
