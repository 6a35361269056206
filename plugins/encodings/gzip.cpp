#include "plugins/encodings/gzip.hpp"

#include <climits>

namespace sx::encodings {
namespace {

constexpr size_t compressed_chunk = 32 << 10;
constexpr int gzip_framing = 16 + MAX_WBITS;

}  // namespace

GzipFile::GzipFile(const char* path) : file_(path, O_RDONLY), compressed_(compressed_chunk) {
  if (inflateInit2(&stream_, gzip_framing) != Z_OK) throw std::bad_alloc();
}

GzipFile::~GzipFile() { inflateEnd(&stream_); }

size_t GzipFile::read(std::span<char> to) {
  const auto room = uInt(std::min<size_t>(to.size(), UINT_MAX));
  stream_.next_out = reinterpret_cast<Bytef*>(to.data());
  stream_.avail_out = room;
  while (stream_.avail_out == room) {
    const bool has_input = stream_.avail_in > 0 || refill();
    if (!has_input && !inside_member_) break;
    const int status = inflate(&stream_, Z_NO_FLUSH);
    inside_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
    } else if (status == Z_BUF_ERROR) {
      throw std::runtime_error("the gzip data is truncated");
    } else if (status != Z_OK) {
      throw std::runtime_error(std::string("the file is damaged or is not gzip: ") +
                               (stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
  }
  return room - stream_.avail_out;
}

bool GzipFile::refill() {
  stream_.next_in = reinterpret_cast<Bytef*>(compressed_.data());
  stream_.avail_in = uInt(file_.read(compressed_));
  return stream_.avail_in > 0;
}

}  // namespace sx::encodings
