// Writes the loops of one block of a sweep.
#pragma once

#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {

class BlockWriter {
 public:
  // Finds the task's block and starts its folds.
  BlockWriter(Writer& writer, const backend::Sweep& sweep);

  const Range& rows() const { return rows_; }
  const Range& columns() const { return columns_; }
  const Value& column_number() const { return column_number_; }

  // For a store that the caller makes.
  void leave_out(const backend::Store& store) { std::erase(sweep_.stores, store); }

  // Does some of the block's rows. `products` starts at the first of them.
  void write_rows(const Range& some, const std::optional<Matrix>& products = {});

  // Leaves the totals, once every row is done.
  void finish();

 private:
  void each_element(Scope& in_row, const Scope::Body& body);
  void write_pass(Scope& in_row, const std::vector<backend::RowFold>& folds);
  void write_results(Scope& element, const Value& column);
  Value part_address(Scope& element, const backend::BlockFold& fold, const Value& column);
  Value start(sx_op op, ExprId term);
  Value step(Scope& element, sx_op op, ExprId term, const Value& before);

  Writer& writer_;
  Function& f_;
  backend::Sweep sweep_;
  int lanes_;
  Range rows_, columns_;
  Value number_, column_number_;  // of the block, and of its column of blocks over all batches
  Value part_;                    // this block's row in the column folds
  std::vector<Variable> totals_;
};

}  // namespace sx::cpu
