// From the numbers that files store to the elements of tensors.
#pragma once

#include <optional>
#include <sexpgpu/encoding.hpp>

namespace sx::data {

struct Misfit {
  int64_t position;
  std::string value;
};

// Writes `count` elements of `dtype` to `to`, and stops at the first that does not fit. Floats may
// round but not overflow; nothing else may change.
std::optional<Misfit> convert(sx_storage storage, const void* from, int64_t count, sx_dtype dtype,
                              void* to);

}  // namespace sx::data
