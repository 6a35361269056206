// Reads every frame of a Zstandard file, and never takes damage for the end.
#pragma once

#include <zstd.h>

#include <memory>
#include <vector>

#include "plugins/encodings/input.hpp"

namespace sx::encodings {

class ZstdFile : public Input {
 public:
  explicit ZstdFile(const char* path);

  size_t read(std::span<char> to) override;

 private:
  support::File file_;
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<char> compressed_;
  ZSTD_inBuffer unread_{};
  bool inside_frame_ = true;  // so that an empty file counts as truncated
};

}  // namespace sx::encodings
