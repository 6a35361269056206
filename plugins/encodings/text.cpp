// "text": a table whose records are the file's bytes, exactly as they are.
#include <sexpgpu/encoding.hpp>
#include <sexpgpu/plugin.hpp>

#include "support/file.hpp"

namespace {

class TextReader {
 public:
  static constexpr bool is_table = true;
  static constexpr const char* unit = "byte";

  explicit TextReader(const char* path) : file_(path) {}

  void next(sx_block& block) const {
    block.columns = &column;
    block.column_count = 1;
    block.number = 1;
  }

  sx_array read(uint32_t /*column*/) const {
    return {SX_STORED_U8, 1, {int64_t(file_.bytes().size())}, file_.bytes().data()};
  }

 private:
  static constexpr const char* column = "text";
  sx::support::MappedFile file_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<TextReader>("text")); });
}
