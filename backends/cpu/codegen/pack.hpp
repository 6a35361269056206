// Writes expressions out as matrices, in the layouts that the register tile reads.
#pragma once

#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {

// One of a matrix's directions, and the variable that runs along it. Where it is paired, each two
// neighbours along it share a word, as bf16.
struct Direction {
  ExprId variable;
  Range range;
  bool is_paired = false;
};

// Where a vector goes, given its row and column in words from the ranges' beginnings.
using Destination = std::function<Value(const Value& row, const Value& column)>;

// Whether neighbours along `variable` are mostly neighbours in memory.
bool lies_along(const backend::Exprs& exprs, ExprId expr, ExprId variable);

// Writes whole vectors along `columns`.
void pack(Writer& writer, ExprId expr, const Direction& rows, const Direction& columns,
          const Destination& to);

// The same for an expression that lies along `rows`, which are padded to a whole vector's worth.
void pack_transposing(Writer& writer, ExprId expr, const Direction& rows, const Direction& columns,
                      const Destination& to, int64_t row_stride);

// Writes an i64 for each step of `along`: the terms of `index` that vary with it. Pads to a vector.
void write_offsets(Writer& writer, const backend::Index& index, const Direction& along,
                   const Value& to);

// The other terms.
backend::Index without(const backend::Exprs& exprs, backend::Index index, ExprId variable);

// Both matrices are padded to whole vectors each way.
void transpose(Writer& writer, const Matrix& from, const Matrix& to, int64_t rows, int64_t columns);

void fill(Writer& writer, const Value& start, const Value& count, double value);

}  // namespace sx::cpu
