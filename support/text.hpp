// What the first bytes of a supposed text file say.
#pragma once

#include <string_view>
#include <utility>

namespace sx::support {

inline std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

// What a file that starts like this is, if that shows it not to be UTF-8 text; else null.
inline const char* foreign_kind(std::string_view start) {
  constexpr std::pair<std::string_view, const char*> kinds[] = {
      {"\xFF\xFE", "UTF-16"},
      {"\xFE\xFF", "UTF-16"},
      {"\x1F\x8B", "compressed with gzip"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd"},
      {"version https://git-lfs", "a Git LFS pointer"}};
  for (const auto& [magic, kind] : kinds) {
    if (start.starts_with(magic)) return kind;
  }
  return nullptr;
}

}  // namespace sx::support
