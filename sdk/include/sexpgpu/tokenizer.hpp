// Turns a C++ class into an sx_tokenizer. The class reports failure by throwing, and has:
//
//   explicit Vocabulary(std::span<const char* const> files);
//   int32_t size() const;
//   int32_t end_of_text() const;
//   void encode(std::string_view text, bool more_follows, sx_tokens& tokens);
//   std::string_view decode(int32_t id) const;
#pragma once

#include <sexpgpu/error.hpp>
#include <span>
#include <string_view>

namespace sx {

template <class Vocabulary>
sx_tokenizer make_tokenizer(const char* name) {
  static constexpr auto self = [](sx_vocabulary* it) { return reinterpret_cast<Vocabulary*>(it); };

  sx_tokenizer tokenizer{};
  tokenizer.size = sizeof tokenizer;
  tokenizer.name = name;
  tokenizer.open = [](const char* const* files, uint32_t count, sx_vocabulary** it, auto* error) {
    return guarded(error, [&] {
      *it = reinterpret_cast<sx_vocabulary*>(new Vocabulary(std::span(files, count)));
    });
  };
  tokenizer.close = [](sx_vocabulary* it) { delete self(it); };
  tokenizer.id_count = [](sx_vocabulary* it) { return self(it)->size(); };
  tokenizer.end_of_text = [](sx_vocabulary* it) { return self(it)->end_of_text(); };
  tokenizer.encode = [](sx_vocabulary* it, const char* text, size_t length, uint32_t more_follows,
                        sx_tokens* tokens, auto* error) {
    return guarded(error, [&] { self(it)->encode({text, length}, more_follows != 0, *tokens); });
  };
  tokenizer.decode = [](sx_vocabulary* it, int32_t id, const char** bytes, size_t* length,
                        auto* error) {
    return guarded(error, [&] {
      const std::string_view text = self(it)->decode(id);
      *bytes = text.data();
      *length = text.size();
    });
  };
  return tokenizer;
}

}  // namespace sx
