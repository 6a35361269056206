// Matrices of floats in memory: the register tile that multiplies them, and how they get there.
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

// c = a b, or c += a b. The matrices start at the ranges' beginnings. The rows of b and c are
// padded to whole vectors, and each tile-wide panel of b is `panel_stride` after the last.
struct Multiplication {
  Matrix a, b, c;
  int64_t panel_stride;
  Range rows, columns;
  Value depth, accumulates;
};

// `before_tile` is given the first row and column, and the size, of each.
using BeforeTile = std::function<void(const Value& row, const Value& column, Tile size)>;

void multiply(Writer& writer, const Multiplication& what, Tile tile,
              const BeforeTile& before_tile = {});

// One of a matrix's directions, and the variable that runs along it.
struct Direction {
  ExprId variable;
  Range range;
};

// Where a vector goes, given its row and column counted from the ranges' beginnings.
using Destination = std::function<Value(const Value& row, const Value& column)>;

// Writes an expression out as whole vectors along `columns`.
void pack(Writer& writer, Scope& scope, ExprId expr, const Direction& rows,
          const Direction& columns, const Destination& to);

// The same, with the operand transposed on the way where its elements lie together along `rows`.
// The destination is then filled to a whole vector's worth of rows.
void pack_operand(Writer& writer, Scope& scope, ExprId expr, const Direction& rows,
                  const Direction& columns, const Destination& to, int64_t row_stride);

// Both matrices are padded to whole vectors each way.
void transpose(Writer& writer, const Matrix& from, const Matrix& to, int64_t rows, int64_t columns);

void fill(Writer& writer, const Value& start, int64_t count, double value);

}  // namespace sx::cpu
