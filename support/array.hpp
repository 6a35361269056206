// The size of an array that a file declares.
#pragma once

#include <optional>
#include <sexpgpu/encoding.hpp>

namespace sx::support {

// Nothing if the shape is impossible. An empty axis excuses no other, since parts of a shape are
// multiplied too.
inline std::optional<int64_t> declared_bytes(const sx_array& array) {
  constexpr int64_t most = int64_t{1} << 50;
  int64_t bytes = size_of(array.storage);
  bool is_empty = false;
  for (const int64_t size : dims_of(array)) {
    if (size < 0 || size > most / bytes) return std::nullopt;
    is_empty |= size == 0;
    bytes *= std::max<int64_t>(size, 1);
  }
  return is_empty ? 0 : bytes;
}

}  // namespace sx::support
