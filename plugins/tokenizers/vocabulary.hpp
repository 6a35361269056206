// Reads GPT-2's two files: encoder.json and vocab.bpe, or vocab.json and merges.txt.
#pragma once

#include <array>
#include <string>

#include "plugins/tokenizers/merges.hpp"

namespace sx::tokenizers {

inline constexpr std::string_view end_of_text_marker = "<|endoftext|>";
inline constexpr int32_t no_id = -1;

struct Vocabulary {
  std::vector<std::string> tokens;      // the bytes of each id
  std::array<int32_t, 256> byte_ids{};  // no_id for those that its training text lacked
  int32_t end_of_text = 0;
  Merges merges;
};

// Throws a std::runtime_error that names the file, unless the two are whole and belong together.
Vocabulary read_vocabulary(const std::string& ids_path, const std::string& merges_path);

}  // namespace sx::tokenizers
