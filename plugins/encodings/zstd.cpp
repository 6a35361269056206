#include "plugins/encodings/zstd.hpp"

namespace sx::encodings {

ZstdFile::ZstdFile(const char* path) : file_(path, O_RDONLY), compressed_(ZSTD_DStreamInSize()) {
  if (context_ == nullptr) throw std::bad_alloc();
  // Large dumps are often made with `zstd --long=31`, which the default limit refuses.
  ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                         ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
}

size_t ZstdFile::read(std::span<char> to) {
  ZSTD_outBuffer out{to.data(), to.size(), 0};
  while (out.pos == 0) {
    if (unread_.pos == unread_.size) unread_ = {compressed_.data(), file_.read(compressed_), 0};
    const bool has_input = unread_.size > 0;
    if (!has_input && !inside_frame_) break;
    const size_t status = ZSTD_decompressStream(context_.get(), &out, &unread_);
    if (ZSTD_isError(status) != 0) {
      throw std::runtime_error(std::string("the file is damaged or is not zstd: ") +
                               ZSTD_getErrorName(status));
    }
    inside_frame_ = status != 0;
    if (!has_input && inside_frame_ && out.pos == 0) {
      throw std::runtime_error("the zstd data is truncated");
    }
  }
  return out.pos;
}

}  // namespace sx::encodings
