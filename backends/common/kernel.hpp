// What a kernel computes, for any device. It knows its buffers only as numbered arguments, so that
// equal kernels compare equal and are compiled once.
#pragma once

#include <variant>

#include "backends/common/expr.hpp"

namespace sx::backend {

inline int64_t divide_up(int64_t x, int64_t divisor) { return (x + divisor - 1) / divisor; }
inline int64_t round_up(int64_t x, int64_t unit) { return divide_up(x, unit) * unit; }

struct Store {
  int argument;
  ExprId value;
  Index index;
  auto operator<=>(const Store&) const = default;
};

// `result` is given as the sum or maximum of `term` over a row.
struct RowFold {
  sx_op op;
  ExprId term, result;
  auto operator<=>(const RowFold&) const = default;
};

// Each block leaves its own sum or maximum of `term` in `argument`.
struct BlockFold {
  sx_op op;
  ExprId term;
  int argument;
  auto operator<=>(const BlockFold&) const = default;
};

// `result` is given as the sum over depth of a(batch, row, depth) * b(batch, depth, column).
struct Product {
  ExprId a, b, result;
  bool has_panels = false;  // b is a load from [panel, depth, Target::panel_width], padded
  auto operator<=>(const Product&) const = default;
};

// The size of a block. It depends on shapes alone, so results do not depend on the thread count.
struct Block {
  int64_t rows = 1, columns = 1;
  auto operator<=>(const Block&) const = default;
};

// Visits (batch, row, segment, column) in independent blocks, numbered by batch, then column,
// then row. Each row has its passes, and then a last one that loads all before it stores.
struct Sweep {
  std::optional<Product> product;
  std::vector<std::vector<RowFold>> passes;
  std::vector<Store> stores, row_stores;
  std::vector<BlockFold> column_folds;  // into [batch, row block, segment, column]
  std::vector<BlockFold> total_folds;   // into [block]
  Block block;  // has whole rows if there are passes, row stores or segments
  auto operator<=>(const Sweep&) const = default;
};

// Adds update(depth, column) to row id(depth) of `table`, in order of depth.
struct Scatter {
  int table;
  ExprId id, update;
  auto operator<=>(const Scatter&) const = default;
};

// Stores running sums along depth of value(row, depth, column).
struct Cumsum {
  Store store;
  auto operator<=>(const Cumsum&) const = default;
};

// Leaves a CheckReport on the first column at which `ok` is false.
struct Check {
  int report;
  ExprId value, ok;
  auto operator<=>(const Check&) const = default;
};

struct CheckReport {
  int64_t position;  // -1 if all is well
  double value;
};

// Heads are segments, queries are rows, keys are depth and features are columns.
struct Attention {
  struct Backward {
    ExprId out, lse, out_gradient;
    auto operator<=>(const Backward&) const = default;
  };
  ExprId query, key, value, mask, keep;
  std::optional<Backward> backward;
  std::vector<Store> results;  // (out lse) or (dq dk dv), whose values are givens
  auto operator<=>(const Attention&) const = default;
};

struct Kernel {
  Extents extents;
  std::variant<Sweep, Scatter, Cumsum, Check, Attention> work;
  Exprs exprs;
  auto operator<=>(const Kernel&) const = default;
};

inline int64_t row_blocks(const Extents& extents, const Block& block) {
  return divide_up(extents[axis::row], block.rows);
}
inline int64_t column_blocks(const Extents& extents, const Block& block) {
  return divide_up(extents[axis::column], block.columns);
}
inline int64_t block_count(const Extents& extents, const Block& block) {
  return extents[axis::batch] * row_blocks(extents, block) * column_blocks(extents, block);
}

}  // namespace sx::backend
