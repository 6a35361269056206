// Keeps mapped files from filling the process's memory as they are read.
#pragma once

#include <vector>

#include "core/data/reader.hpp"

namespace sx::data {

class Pages {
 public:
  // A table of `bytes`, which must outlive the last `touch`.
  void add(const Reader& reader, int64_t bytes) {
    readers_.push_back(&reader);
    mapped_ += bytes;
  }

  // Data that is small stays resident, since it will be read again soon.
  void touch(int64_t bytes, bool is_jump) {
    touched_ += bytes + (is_jump ? fault_around : 0);
    if (mapped_ <= most_resident || touched_ <= most_resident / 4) return;
    for (const Reader* reader : readers_) reader->release_pages();
    touched_ = 0;
  }

 private:
  static constexpr int64_t most_resident = 256 << 20;
  static constexpr int64_t fault_around = 64 << 10;  // what Linux maps beside a page that faults

  std::vector<const Reader*> readers_;
  int64_t mapped_ = 0;
  int64_t touched_ = 0;
};

}  // namespace sx::data
