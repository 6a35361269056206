// Keeps mapped files from filling the process's memory as they are read.
#pragma once

#include <set>

#include "core/data/reader.hpp"

namespace sx::data {

class Pages {
 public:
  void add_table(int64_t bytes) { mapped_ += bytes; }

  // `reader` must outlive the last call. Small data stays resident, as it will be read again soon.
  void touch(const Reader& reader, int64_t bytes, bool is_jump) {
    if (mapped_ <= most_kept) return;
    readers_.insert(&reader);
    touched_ += bytes + (is_jump ? largest_page : 0);
    if (touched_ < most_touched) return;
    for (const Reader* touched : readers_) touched->release_pages();
    readers_.clear();
    touched_ = 0;
  }

 private:
  static constexpr int64_t most_kept = 256 << 20;
  static constexpr int64_t most_touched = 64 << 20;
  static constexpr int64_t largest_page = 2 << 20;  // that Linux maps for one fault

  int64_t mapped_ = 0;
  std::set<const Reader*> readers_;  // touched since the last release
  int64_t touched_ = 0;
};

}  // namespace sx::data
