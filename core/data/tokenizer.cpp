#include "core/data/tokenizer.hpp"

#include <fmt/core.h>

#include "core/host/call.hpp"
#include "core/host/plugins.hpp"

namespace sx::data {

Tokenizer::Tokenizer(const TokenizerSpec& spec, host::Plugins& plugins) {
  std::vector<const char*> files;
  for (const std::string& file : spec.files) files.push_back(file.c_str());
  try {
    tokenizer_ = &plugins.tokenizer(spec.name);
    sx_vocabulary* vocabulary = nullptr;
    host::call(tokenizer_->open, files.data(), uint32_t(files.size()), &vocabulary);
    vocabulary_ = {vocabulary, tokenizer_->close};
  } catch (const Error& error) {
    throw Error(error.what(), spec.origin);
  }
  size_ = tokenizer_->id_count(vocabulary_.get());
  end_of_text_ = tokenizer_->end_of_text(vocabulary_.get());
}

std::span<const int32_t> Tokenizer::encode(std::string_view text) {
  size_t consumed = 0;
  return encode(text, false, consumed);
}

std::span<const int32_t> Tokenizer::encode(std::string_view text, bool more_follows,
                                           size_t& consumed) {
  sx_tokens tokens{.size = sizeof tokens};
  try {
    host::call(tokenizer_->encode, vocabulary_.get(), text.data(), text.size(),
               uint32_t(more_follows), &tokens);
  } catch (const Error&) {
    consumed = tokens.consumed;
    throw;
  }
  consumed = tokens.consumed;
  return {tokens.ids, tokens.count};
}

std::string_view Tokenizer::decode(int32_t id) {
  if (id < 0 || id >= size_) {
    throw Error(fmt::format("the id {} is not one of the tokenizer's {}", id, size_));
  }
  const char* bytes = nullptr;
  size_t length = 0;
  host::call(tokenizer_->decode, vocabulary_.get(), id, &bytes, &length);
  return {bytes, length};
}

}  // namespace sx::data
