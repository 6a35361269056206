#include "plugins/tokenizers/words.hpp"

#include <array>
#include <stdexcept>

namespace sx::tokenizers {
namespace {

// PCRE2's \s also takes U+180E, which is not white space to Unicode or to GPT-2.
constexpr std::string_view pattern =
    R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
    R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)";

[[noreturn]] void fail(int code) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(code, message.data(), message.size());
  throw std::runtime_error("cannot split the text into words: " +
                           std::string(reinterpret_cast<const char*>(message.data())));
}

}  // namespace

Words::Words() {
  int code = 0;
  size_t offset = 0;
  pattern_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(),
                               PCRE2_UTF | PCRE2_ANCHORED, &code, &offset, nullptr));
  if (pattern_ == nullptr) fail(code);
  pcre2_jit_compile(pattern_.get(), PCRE2_JIT_COMPLETE);  // without it, matching is only slower
}

size_t Words::valid_length(std::string_view text) {
  const int code = match(text, 0);
  const bool is_invalid = code <= PCRE2_ERROR_UTF8_ERR1 && code >= PCRE2_ERROR_UTF8_ERR21;
  return is_invalid ? pcre2_get_startchar(match_.get()) : text.size();
}

std::string_view Words::first(std::string_view text) {
  if (const int code = match(text, PCRE2_NO_UTF_CHECK); code < 0) fail(code);
  return text.substr(0, pcre2_get_ovector_pointer(match_.get())[1]);
}

int Words::match(std::string_view text, uint32_t options) {
  return pcre2_match(pattern_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0,
                     options, match_.get(), nullptr);
}

}  // namespace sx::tokenizers
