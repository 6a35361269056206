// "text": a table that is one text. The host takes its bytes, or its tokens, as the records.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/array_file.hpp"

namespace {

struct Reader : sx::encodings::ArrayFile {
  static constexpr const char* unit = "byte";

  explicit Reader(const char* path) : ArrayFile(path, "text") {
    const std::span<const char> bytes = file_.bytes();
    array_ = {SX_STORED_TEXT, 1, {std::ssize(bytes)}, bytes.data()};
  }
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("text")); });
}
