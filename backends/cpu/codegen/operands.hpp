// Gives a product's operands to the register tile, packed or in place as their layouts say.
#pragma once

#include "backends/cpu/codegen/blocks.hpp"
#include "backends/cpu/codegen/pack.hpp"

namespace sx::cpu {

// A matrix in parts that are each as wide as the tile.
struct Panels {
  Matrix first;
  int64_t stride;  // from one to the next
};

class OperandWriter {
 public:
  OperandWriter(Writer& writer, const backend::Product& product, const Tiling& tiling);

  // For a layout that is not swapped. `prepare` writes what serves every strip of a block.
  Panels place_b(const Range& columns, const Range& depth);
  void prepare(const Panels& b, const Range& columns, const Range& depth);
  Matrix strip_of_a(const Range& rows, const Range& depth);
  const std::optional<Offsets>& offsets_of_a() const { return offsets_; }

  Panels allocate_panels(int64_t width);
  void pack_panels(ExprId operand, const Range& depth, const Direction& across, const Panels& to);
  Matrix in_place(ExprId operand, const Direction& rows, const Range& depth);

 private:
  Direction along(const Range& depth) const;
  Matrix index_a(const Direction& rows);
  Matrix pack_a(const Direction& rows, const Range& depth);

  Writer& writer_;
  const backend::Exprs& exprs_;
  const backend::Product& product_;
  const Tiling& tiling_;
  int64_t panel_width_;
  std::optional<Offsets> offsets_;
};

}  // namespace sx::cpu
