// The bytes of a file, in order, however it is compressed.
#pragma once

#include "support/file.hpp"

namespace sx::encodings {

class Input {
 public:
  virtual ~Input() = default;

  // Fills the start of `to` and says how many bytes that was; 0 only at the end.
  virtual size_t read(std::span<char> to) = 0;

  // By default, it reads the bytes and drops them.
  virtual void skip(int64_t count);
};

class PlainFile : public Input {
 public:
  explicit PlainFile(const char* path) : file_(path, O_RDONLY) {}

  size_t read(std::span<char> to) override { return file_.read(to); }
  void skip(int64_t count) override;

 private:
  support::File file_;
};

}  // namespace sx::encodings
