// Text as people save it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace sx::support {

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// The text from `from` to `to`, without the CR of each CRLF.
inline std::string with_plain_line_ends(std::string_view text, size_t from = 0,
                                        size_t to = std::string_view::npos) {
  const std::string_view part = text.substr(from, to - from);
  std::string plain;
  plain.reserve(part.size());
  size_t start = 0;
  for (size_t end = 0; (end = part.find('\r', start)) != std::string_view::npos; start = end + 1) {
    plain += part.substr(start, end - start);
    if (!text.substr(from + end).starts_with("\r\n")) plain += '\r';
  }
  plain += part.substr(start);
  return plain;
}

// The bytes in the UTF-8 character that `text` starts with, or 0 if it starts with none.
inline size_t character_length(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? uint8_t(text[i]) : 0; };
  if (byte(0) < 0x80) return text.empty() ? 0 : 1;
  const size_t length = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  // Overlong forms, surrogates, and what lies past U+10FFFF.
  const int start = byte(0) << 8 | byte(1);
  const bool is_barred = start < 0xC280 || (start >= 0xE080 && start < 0xE0A0) ||
                         (start >= 0xEDA0 && start < 0xEE00) ||
                         (start >= 0xF080 && start < 0xF090) || start >= 0xF490;
  return is_barred ? 0 : length;
}

// What a file that starts like this is, if that shows it not to be UTF-8 text; else null.
inline const char* foreign_kind(std::string_view start) {
  constexpr std::pair<std::string_view, const char*> kinds[] = {
      {"\xFF\xFE", "UTF-16"},
      {"\xFE\xFF", "UTF-16"},
      {"\x1F\x8B", "compressed with gzip"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd"},
      {"PK\x03\x04", "a ZIP archive, as .npz and .pt files are"},
      {"\x93NUMPY", "an NPY array"},
      {"PAR1\x15", "Parquet"},
      {"version https://git-lfs", "a Git LFS pointer"}};
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) return kind;
  }
  return nullptr;
}

}  // namespace sx::support
