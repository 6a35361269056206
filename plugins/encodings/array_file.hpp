// A table with one column, mapped from a file that holds one array.
#pragma once

#include <sexpgpu/encoding.hpp>

#include "support/file.hpp"

namespace sx::encodings {

class ArrayFile {
 public:
  static constexpr bool is_table = true;

  ArrayFile(const char* path, const char* column) : file_(path), column_(column) {}

  void next(sx_block& block) const {
    block.columns = &column_;
    block.column_count = 1;
    block.number = 1;
  }

  sx_array read(uint32_t /*column*/) const { return array_; }
  void release_pages() const { file_.release_pages(); }

 protected:
  support::MappedFile file_;
  sx_array array_{};

 private:
  const char* column_;
};

}  // namespace sx::encodings
