#include "backends/cpu/codegen/layouts.hpp"

#include "backends/cpu/codegen/pack.hpp"

namespace sx::cpu {
namespace {

using namespace backend;
using namespace backend::axis;

// Whether an operand is in memory as rows of whole words, one for each step of `across`.
bool has_plain_rows(const Kernel& kernel, ExprId id, ExprId across, bool is_paired) {
  const Expr& operand = kernel.exprs[id];
  const auto row_stride = stride_along(kernel.exprs, operand.index, across);
  const bool has_whole_words =
      is_paired ? kernel.extents[depth] % 2 == 0 && row_stride.value_or(1) % 2 == 0
                : operand.dtype == SX_F32;
  return operand.kind == Kind::load && has_whole_words && row_stride &&
         stride_along(kernel.exprs, operand.index, depth) == 1;
}

// With few rows, it is less work to transpose a, on each of two threads, and the sums, than b.
bool is_better_swapped(const Kernel& kernel, ExprId b, bool is_paired, const Machine& machine) {
  const Extents& n = kernel.extents;
  const int64_t rows = round_up(n[row], machine.lanes);
  return has_plain_rows(kernel, b, column, is_paired) && rows * n[depth] <= packed_floats * 4 / 3 &&
         rows * (2 * n[depth] + n[column]) < n[depth] * n[column];
}

int64_t least_step(const Exprs& exprs, const Index& index, ExprId variable) {
  int64_t least = INT64_MAX;
  for (const auto& [id, factor] : index.factors) {
    if ((exprs[id].unknowns & exprs[variable].unknowns) != 0)
      least = std::min(least, std::abs(factor));
  }
  return least;
}

// Whether it is a load at an offset for the row plus one for the depth, which no strides describe.
// A tile's loads must also be close together, or they would compete for the same cache sets.
bool suits_offsets(const Exprs& exprs, ExprId id) {
  const Expr& a = exprs[id];
  const Unknowns both = exprs[row].unknowns | exprs[depth].unknowns;
  const auto mixes = [&](const auto& term) { return (exprs[term.first].unknowns & both) == both; };
  if (a.kind != Kind::load || a.dtype != SX_F32 || !a.operands.empty() ||
      std::ranges::any_of(a.index.factors, mixes) ||
      (stride_along(exprs, a.index, row) && stride_along(exprs, a.index, depth)))
    return false;
  return lies_along(exprs, id, depth) ||
         (least_step(exprs, a.index, depth) < 8 * Writer::cache_line &&
          least_step(exprs, a.index, row) <= 4);
}

// Its rows are whole vectors, and so close together that they are as good as panels.
bool is_narrow(const Kernel& kernel, const Expr& b, const Machine& machine) {
  if (b.kind != Kind::load || b.dtype != SX_F32 || !b.operands.empty()) return false;
  const auto stride = stride_along(kernel.exprs, b.index, depth);
  return stride && *stride > 0 && *stride <= 2 * Writer::cache_line &&
         *stride % machine.lanes == 0 && stride_along(kernel.exprs, b.index, column) == 1 &&
         kernel.extents[column] % machine.lanes == 0;
}

Layouts::A choose_layout_of_a(const Kernel& kernel, ExprId a, bool is_paired) {
  using enum Layouts::A;
  if (has_plain_rows(kernel, a, row, is_paired)) return in_place;
  if (suits_offsets(kernel.exprs, a)) return indexed;
  const Extents& n = kernel.extents;
  const bool is_deep = n[depth] >= Writer::cache_line && lies_along(kernel.exprs, a, depth);
  const bool has_longer_columns = n[row] > n[depth] && lies_along(kernel.exprs, a, row);
  return is_deep && !has_longer_columns ? packed_rows : packed_columns;
}

}  // namespace

Layouts choose_layouts(const Kernel& kernel, const Machine& machine) {
  using enum Layouts::B;
  const Product& operands = std::get<Sweep>(kernel.work).product.value();
  const bool is_paired = machine.multiplies_bf16 && kernel.exprs[operands.a].dtype == SX_BF16;
  const Layouts::A a = choose_layout_of_a(kernel, operands.a, is_paired);
  if (operands.has_panels) return {a, prepacked, is_paired};
  if (is_better_swapped(kernel, operands.b, is_paired, machine))
    return {Layouts::A::swapped, in_place, is_paired};
  return {a, is_narrow(kernel, kernel.exprs[operands.b], machine) ? in_place : packed, is_paired};
}

}  // namespace sx::cpu
