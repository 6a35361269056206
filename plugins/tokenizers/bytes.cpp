// "bytes": each byte is its own id. As in C, byte 0 ends a text, so that 256 ids are enough.
#include <sexpgpu/plugin.hpp>
#include <sexpgpu/tokenizer.hpp>

namespace {

class Bytes {
 public:
  explicit Bytes(std::span<const char* const> files) {
    if (!files.empty()) throw std::runtime_error("the tokenizer `bytes` takes no files");
  }

  static int32_t size() { return 256; }
  static int32_t end_of_text() { return 0; }

  void encode(std::string_view text, bool /*more_follows*/, sx_tokens& tokens) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
    ids_.assign(bytes, bytes + text.size());
    tokens.ids = ids_.data();
    tokens.count = tokens.consumed = text.size();
  }

  std::string_view decode(int32_t id) {
    byte_ = char(id);
    return {&byte_, 1};
  }

 private:
  std::vector<int32_t> ids_;
  char byte_ = 0;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_tokenizer<Bytes>("bytes")); });
}
