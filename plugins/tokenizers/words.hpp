// GPT-2's division of text into words, across which no token reaches.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <string_view>

namespace sx::tokenizers {

class Words {
 public:
  Words();

  // The length of the start of `text` that is UTF-8.
  size_t valid_length(std::string_view text);

  // The first word of `text`, which must be UTF-8 and not empty.
  std::string_view first(std::string_view text);

 private:
  int match(std::string_view text, uint32_t options);

  std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> pattern_{nullptr, pcre2_code_free};
  std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match_{
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
};

}  // namespace sx::tokenizers
