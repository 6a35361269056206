#include "backends/cpu/codegen/operands.hpp"

namespace sx::cpu {

using namespace backend;

OperandWriter::OperandWriter(Writer& writer, const Product& product, const Tiling& tiling)
    : writer_(writer),
      exprs_(writer.kernel.exprs),
      product_(product),
      tiling_(tiling),
      panel_width_(int64_t{tiling.tile.vectors} * writer.machine.lanes) {
  if (tiling.layouts.a != Layouts::A::indexed) return;
  constexpr int64_t floats_per_offset = sizeof(int64_t) / sizeof(float);
  offsets_ = {writer.allocate_floats(floats_per_offset * tiling.strip),
              writer.allocate_floats(floats_per_offset * tiling.depth)};
}

Panels OperandWriter::place_b(const Range& columns, const Range& depth) {
  if (tiling_.layouts.b == Layouts::B::packed) return allocate_panels(tiling_.block.columns);
  const Value start = in_place(product_.b, {axis::column, columns}, depth).start;
  if (tiling_.layouts.b == Layouts::B::prepacked)
    return {{start, panel_width_}, depth.extent * panel_width_};
  const int64_t row_stride = stride_along(exprs_, exprs_[product_.b].index, axis::depth).value();
  return {{start, row_stride}, panel_width_};
}

void OperandWriter::prepare(const Panels& b, const Range& columns, const Range& depth) {
  if (tiling_.layouts.b == Layouts::B::packed)
    pack_panels(product_.b, depth, {axis::column, columns}, b);
  if (offsets_) write_offsets(writer_, exprs_[product_.a].index, along(depth), offsets_->depth);
}

Matrix OperandWriter::strip_of_a(const Range& rows, const Range& depth) {
  const Direction down{axis::row, rows};
  switch (tiling_.layouts.a) {
    case Layouts::A::in_place: return in_place(product_.a, down, depth);
    case Layouts::A::indexed: return index_a(down);
    default: return pack_a(down, depth);
  }
}

// Panels a power of two apart would compete for the same cache sets.
Panels OperandWriter::allocate_panels(int64_t width) {
  const int64_t stride = tiling_.depth * panel_width_ + Writer::cache_line;
  return {{writer_.allocate_floats(stride * divide_up(width, panel_width_)), panel_width_}, stride};
}

void OperandWriter::pack_panels(ExprId operand, const Range& depth, const Direction& across,
                                const Panels& to) {
  const auto place = [&](const Value& k, const Value& j) {
    const Value in_panel = to.first.at(k, j % panel_width_);
    return in_panel + j / panel_width_ * to.stride;
  };
  if (lies_along(exprs_, operand, axis::depth) && !lies_along(exprs_, operand, across.variable)) {
    pack_transposing(writer_, operand, along(depth), across, place, panel_width_);
  } else {
    pack(writer_, operand, along(depth), across, place);
  }
}

Matrix OperandWriter::in_place(ExprId operand, const Direction& rows, const Range& depth) {
  const Expr& load = exprs_[operand];
  Scope scope = writer_.scope;
  scope.bind(rows.variable, rows.range.begin);
  scope.bind(axis::depth, depth.begin);
  const int64_t stride = stride_along(exprs_, load.index, rows.variable).value_or(0);
  return {scope.address(load.number, load.dtype, load.index), stride / tiling_.layouts.per_word()};
}

Direction OperandWriter::along(const Range& depth) const {
  return {axis::depth, depth, tiling_.layouts.is_paired};
}

// The offsets take the place of its strides.
Matrix OperandWriter::index_a(const Direction& rows) {
  const Expr& a = exprs_[product_.a];
  write_offsets(writer_, a.index, rows, offsets_.value().rows);
  const Index rest = without(exprs_, without(exprs_, a.index, axis::row), axis::depth);
  return {Scope(writer_.scope).address(a.number, a.dtype, rest), 0, 0};
}

Matrix OperandWriter::pack_a(const Direction& rows, const Range& depth) {
  const bool by_rows = tiling_.layouts.a == Layouts::A::packed_rows;
  const Matrix packed{writer_.allocate_floats(tiling_.depth * tiling_.strip),
                      by_rows ? tiling_.depth : tiling_.strip};
  pack(writer_, product_.a, by_rows ? rows : along(depth), by_rows ? along(depth) : rows,
       [&](const Value& i, const Value& j) { return packed.at(i, j); });
  return by_rows ? packed : packed.transposed();
}

}  // namespace sx::cpu
