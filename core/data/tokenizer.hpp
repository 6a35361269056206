// Text to ids and back, through a tokenizer plugin.
#pragma once

#include "core/data/spec.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::data {

// For one thread at a time. What a method returns lasts until the next call.
class Tokenizer {
 public:
  // Reads the vocabulary's files.
  Tokenizer(const TokenizerSpec& spec, host::Plugins& plugins);

  int32_t size() const { return size_; }  // ids run from 0 to size - 1
  int32_t end_of_text() const { return end_of_text_; }

  std::span<const int32_t> encode(std::string_view text);

  // If `more_follows`, leaves the end of `text` that what follows could change. `consumed` is the
  // number of bytes encoded or, after an Error, of those before the one at fault.
  std::span<const int32_t> encode(std::string_view text, bool more_follows, size_t& consumed);

  // An id's bytes, which may be only part of a UTF-8 character.
  std::string_view decode(int32_t id);

 private:
  const sx_tokenizer* tokenizer_ = nullptr;
  std::unique_ptr<sx_vocabulary, void (*)(sx_vocabulary*)> vocabulary_{nullptr, nullptr};
  int32_t size_ = 0;
  int32_t end_of_text_ = 0;
};

}  // namespace sx::data
