// Reads every member of a gzip file. Unlike gzread, it never takes damage for the end.
#pragma once

#include <zlib.h>

#include <vector>

#include "plugins/encodings/input.hpp"

namespace sx::encodings {

class GzipFile : public Input {
 public:
  explicit GzipFile(const char* path);
  ~GzipFile() override;

  size_t read(std::span<char> to) override;

 private:
  bool refill();

  support::File file_;
  std::vector<char> compressed_;
  z_stream stream_{};
  bool inside_member_ = true;  // so that an empty file counts as truncated
};

}  // namespace sx::encodings
