// Splits a stream of bytes into lines, holding little more than the longest.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace sx::encodings {

// Fills the start of its argument and says how many bytes that was; 0 only at the end.
using ReadBytes = std::function<size_t(std::span<char>)>;

class Lines {
 public:
  // `padding` bytes after the end of every line may be read.
  Lines(ReadBytes read, size_t padding);

  // The next line, without its "\n"; it lasts until the next call.
  std::optional<std::string_view> next();

 private:
  bool refill();

  ReadBytes read_;
  size_t padding_;
  std::vector<char> buffer_;
  std::string_view unread_;
};

}  // namespace sx::encodings
