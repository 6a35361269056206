// Matrices of floats in memory: the register tile that multiplies them.
#pragma once

#include "backends/cpu/codegen/writer.hpp"

namespace sx::cpu {

struct Matrix {
  Value start;
  int64_t row_stride, column_stride = 1;

  Value at(const Value& row, const Value& column) const {
    return start + row * row_stride + column * column_stride;
  }
  Matrix from(const Value& row, const Value& column) const {
    return {at(row, column), row_stride, column_stride};
  }
  Matrix transposed() const { return {start, column_stride, row_stride}; }
};

// The part of a product that is summed in registers.
struct Tile {
  int rows, vectors;
};

// Tables of i64: element (i, k) of a matrix is rows[i] + depth[k] from its start.
struct Offsets {
  Value rows, depth;
};

// c = a b, or c += a b. The matrices start at the ranges' beginnings. The rows of b and c are
// padded to whole vectors, and each tile-wide panel of b is `panel_stride` after the last.
struct Multiplication {
  Matrix a, b, c;
  int64_t panel_stride;
  Range rows, columns;
  Value depth, accumulates;
  bool is_paired = false;  // each word of a and b is two bf16 along the depth, which counts words
  std::optional<Offsets> a_offsets;  // in place of its strides
};

void multiply(Writer& writer, const Multiplication& what, Tile tile);

}  // namespace sx::cpu
