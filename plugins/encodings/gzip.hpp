// Reads every member of a gzip file. Unlike gzread, it never takes damage for the end.
#pragma once

#include <zlib.h>

#include <vector>

#include "support/file.hpp"

namespace sx::encodings {

class GzipFile {
 public:
  explicit GzipFile(const char* path);
  ~GzipFile();

  size_t read(std::span<char> to);  // how many bytes; 0 only at the end

 private:
  bool refill();

  support::File file_;
  std::vector<char> compressed_;
  z_stream stream_{};
  bool inside_member_ = false;
};

}  // namespace sx::encodings
