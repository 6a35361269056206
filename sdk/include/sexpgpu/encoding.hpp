// Turns a C++ class into an sx_encoding. The class reports failure by throwing, and has:
//
//   static constexpr bool is_table;
//   static constexpr const char* unit;
//   explicit Reader(const char* path);
//   void next(sx_block&);  // leaves the block as it is at the end of the file
//   sx_array read(uint32_t column);
//   void seek(int64_t offset, int64_t number);  // optional
//   void release_pages();                       // optional
#pragma once

#include <sexpgpu/error.hpp>
#include <sexpgpu/type.hpp>

namespace sx {

constexpr int64_t size_of(sx_storage storage) {
  return std::array{1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1}.at(storage);
}

constexpr sx_storage storage_of(sx_dtype dtype) {
  return std::array{SX_STORED_F32, SX_STORED_BF16, SX_STORED_I32,
                    SX_STORED_I64, SX_STORED_U8,   SX_STORED_BOOL}
      .at(dtype);
}

inline std::span<const int64_t> dims_of(const sx_array& array) {
  return {array.dims, size_t(array.rank)};
}

inline Shape shape_of(const sx_array& array) { return {array.dims, array.dims + array.rank}; }

template <class Reader>
sx_encoding make_encoding(const char* name) {
  static constexpr auto self = [](sx_reader* reader) { return reinterpret_cast<Reader*>(reader); };

  sx_encoding encoding{};
  encoding.size = sizeof encoding;
  encoding.is_table = Reader::is_table;
  encoding.name = name;
  encoding.unit = Reader::unit;
  encoding.open = [](const char* path, sx_reader** reader, auto* error) {
    return guarded(error, [&] { *reader = reinterpret_cast<sx_reader*>(new Reader(path)); });
  };
  encoding.close = [](sx_reader* reader) { delete self(reader); };
  encoding.next = [](sx_reader* reader, sx_block* block, auto* error) {
    block->number = 0;
    return guarded(error, [&] { self(reader)->next(*block); });
  };
  encoding.read = [](sx_reader* reader, uint32_t column, sx_array* array, auto* error) {
    return guarded(error, [&] { *array = self(reader)->read(column); });
  };
  if constexpr (requires { &Reader::seek; }) {
    encoding.seek = [](sx_reader* reader, int64_t offset, int64_t number, auto* error) {
      return guarded(error, [&] { self(reader)->seek(offset, number); });
    };
  }
  if constexpr (requires { &Reader::release_pages; }) {
    encoding.release_pages = [](sx_reader* reader) { self(reader)->release_pages(); };
  }
  return encoding;
}

}  // namespace sx
