// Cuts an input into lines or records, holding little more than the longest.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "plugins/encodings/input.hpp"

namespace sx::encodings {

// What a method returns lasts until the next call.
class Buffer {
 public:
  // `padding` bytes after the end of every line may be read.
  explicit Buffer(std::unique_ptr<Input> input, size_t padding = 0);

  // The next line, without its "\n".
  std::optional<std::string_view> line();

  // The next `count` bytes, or fewer at the end.
  std::string_view take(size_t count);

  int64_t offset() const { return filled_ - std::ssize(unread_); }
  void skip_to(int64_t later_offset);

 private:
  bool refill();

  std::unique_ptr<Input> input_;
  size_t padding_;
  std::vector<char> bytes_;
  std::string_view unread_;
  int64_t filled_ = 0;  // bytes taken from the input
};

}  // namespace sx::encodings
