// "idx": MNIST's format, gzipped or not, as a stream with a record for each index of its first
// axis.
#include <fmt/core.h>

#include <sexpgpu/encoding.hpp>
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/buffer.hpp"
#include "plugins/encodings/byte_order.hpp"
#include "plugins/encodings/gzip.hpp"

namespace {

using namespace sx::encodings;

// Names say little here, since browsers unpack some of these files and keep the ".gz".
std::unique_ptr<Input> open_input(const char* path) {
  char first = 0;
  PlainFile(path).read({&first, 1});
  if (first == '\x1F') return std::make_unique<GzipFile>(path);
  return std::make_unique<PlainFile>(path);
}

sx_storage storage_of(char code) {
  switch (code) {
    case 0x08: return SX_STORED_U8;
    case 0x09: return SX_STORED_I8;
    case 0x0B: return SX_STORED_I16;
    case 0x0C: return SX_STORED_I32;
    case 0x0D: return SX_STORED_F32;
    case 0x0E: return SX_STORED_F64;
    default: throw std::runtime_error(fmt::format("IDX has no type {:#04x}", uint8_t(code)));
  }
}

class Reader {
 public:
  static constexpr bool is_table = false;
  static constexpr const char* unit = "record";

  explicit Reader(const char* path) : buffer_(open_input(path)) {
    const std::string magic(buffer_.take(4));
    if (magic.size() < 4 || magic[0] != 0 || magic[1] != 0) {
      throw std::runtime_error("this is not an IDX file");
    }
    array_ = {storage_of(magic[2]), uint8_t(magic[3]) - 1};
    if (array_.rank < 0 || array_.rank > SX_MAX_RANK) {
      throw std::runtime_error(fmt::format("the array has {} axes", array_.rank + 1));
    }
    count_ = take_size();
    record_bytes_ = sx::size_of(array_.storage);
    for (int64_t& size : std::span(array_.dims, size_t(array_.rank))) {
      size = take_size();
      if (size == 0 || __builtin_mul_overflow(record_bytes_, size, &record_bytes_)) {
        throw std::runtime_error(fmt::format("the header's size of {} cannot be right", size));
      }
    }
  }

  void next(sx_block& block) {
    if (done_ == count_) {
      if (buffer_.take(1).empty()) return;
      throw std::runtime_error(fmt::format("there is more after the header's {} records", count_));
    }
    block.number = ++done_;
    block.offset = buffer_.offset();
    block.columns = &column;
    block.column_count = 1;
    record_ = buffer_.take(size_t(record_bytes_));
    if (std::ssize(record_) < record_bytes_) {
      throw std::runtime_error(fmt::format("the file is truncated: it should hold {}", count_));
    }
    swap_bytes(record_, sx::size_of(array_.storage));
    array_.elements = record_.data();
  }

  sx_array read(uint32_t /*column*/) const { return array_; }

  void seek(int64_t offset, int64_t number) {
    buffer_.skip_to(offset);
    done_ = number - 1;
  }

 private:
  static constexpr const char* column = "array";

  int64_t take_size() {
    const std::string_view bytes = buffer_.take(4);
    if (bytes.size() < 4) throw std::runtime_error("the header is truncated");
    int64_t size = 0;
    for (const char byte : bytes) size = size << 8 | uint8_t(byte);
    return size;
  }

  Buffer buffer_;
  sx_array array_{};
  std::string record_;
  int64_t record_bytes_ = 0;
  int64_t count_ = 0;
  int64_t done_ = 0;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("idx")); });
}
