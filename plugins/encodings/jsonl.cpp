// "jsonl": JSON Lines.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/json_lines.hpp"
#include "support/file.hpp"

namespace {

using sx::support::File;

struct Reader : sx::encodings::JsonLines {
  explicit Reader(const char* path)
      : JsonLines(std::bind_front(&File::read, std::make_shared<File>(path, O_RDONLY))) {}
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("jsonl")); });
}
