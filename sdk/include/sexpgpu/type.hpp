// Tensor types: sx_type with constructors and names.
#pragma once

#include <sexpgpu/abi.h>

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace sx {

using Shape = std::vector<int64_t>;

inline constexpr std::array<std::string_view, 6> dtype_names{"f32", "bf16", "i32",
                                                             "i64", "u8",   "bool"};

constexpr std::string_view name_of(sx_dtype dtype) { return dtype_names.at(dtype); }
constexpr bool is_float(sx_dtype dtype) { return dtype == SX_F32 || dtype == SX_BF16; }
constexpr bool is_integer(sx_dtype dtype) { return !is_float(dtype) && dtype != SX_BOOL; }
constexpr int64_t size_of(sx_dtype dtype) { return std::array{4, 2, 4, 8, 1, 1}.at(dtype); }

inline int64_t product(std::span<const int64_t> sizes) {
  int64_t result = 1;
  for (const int64_t size : sizes) result *= size;
  return result;
}

struct Type : sx_type {
  Type() : sx_type{} {}
  Type(const sx_type& type) : sx_type(type) {}
  Type(sx_dtype element, const Shape& sizes) : sx_type{element, int32_t(sizes.size()), {}} {
    if (sizes.size() > SX_MAX_RANK) throw std::length_error("a tensor has at most 8 axes");
    std::copy(sizes.begin(), sizes.end(), dims);
  }

  Shape shape() const { return {dims, dims + rank}; }
  int64_t count() const { return product({dims, dims + rank}); }
  int64_t bytes() const { return count() * size_of(dtype); }

  bool operator==(const Type& other) const {
    return dtype == other.dtype &&
           std::equal(dims, dims + rank, other.dims, other.dims + other.rank);
  }
};

// Elements between neighbours along each axis of a row-major tensor.
inline Shape strides_of(const Shape& shape) {
  Shape strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

// "[4 16 32]"
inline std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const int64_t size : shape)
    text.append(text.size() > 1 ? " " : "").append(std::to_string(size));
  return text + "]";
}

// "f32[4 16 32]"
inline std::string to_string(const Type& type) {
  return std::string(name_of(type.dtype)) + to_string(type.shape());
}

}  // namespace sx
