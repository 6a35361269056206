// What cuBLASLt can do in one call: result = a b + addend + bias.
#pragma once

#include <optional>
#include <sexpgpu/type.hpp>

namespace sx::cuda {

// cuBLASLt has its full speed only where addresses and pitches are multiples of this many bytes.
inline constexpr int64_t matrix_alignment = 16;

// Some of its kernels lay the batch along an axis of the grid that ends here.
inline constexpr int64_t most_batches = 65'535;

// The least aligned pitch, in elements, for rows of this width.
inline int64_t pitch_for(int64_t width, sx_dtype dtype) {
  const int64_t unit = matrix_alignment / size_of(dtype);
  return (width + unit - 1) / unit * unit;
}

// Where a batch of matrices lies in the buffer of an argument. All are in elements.
struct Matrix {
  int argument;
  int64_t offset, pitch, batch_stride;
  bool is_transposed;  // if not, it is row-major
};

struct Matmul {
  int64_t batches, rows, columns, depth;
  sx_dtype operand_dtype, result_dtype;  // the addend and the bias have the result's
  Matrix a, b, result;                   // the result and the addend are never transposed
  std::optional<Matrix> addend, bias;
};

}  // namespace sx::cuda
