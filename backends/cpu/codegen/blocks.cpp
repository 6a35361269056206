#include "backends/cpu/codegen/blocks.hpp"

#include <numeric>

namespace sx::cpu {
namespace {

using namespace backend;
using namespace backend::axis;

// Smaller tasks cost more to hand out than sharing them saves.
constexpr int64_t task_elements = 16384;
constexpr int64_t task_multiply_adds = 1 << 19;
constexpr int64_t most_tasks = 512;

constexpr int64_t packed_floats = 96 << 10;  // of b: under half of a second-level cache
constexpr int64_t split_depth = 256;         // where a whole panel of b would not fit
constexpr int64_t split_rows = 256;          // whose sums then wait in cache
constexpr int64_t least_packed_columns = 96;

// The least multiple of `unit` that cuts `extent` into no more pieces than `most` does.
int64_t even_size(int64_t extent, int64_t most, int64_t unit) {
  const int64_t pieces = divide_up(extent, std::max(most / unit, int64_t{1}) * unit);
  return round_up(divide_up(extent, pieces), unit);
}

// Whether it costs, for each element, about as much as all of a plain sweep.
bool is_slow(const Expr& expr) {
  const bool varies_along_row = (expr.unknowns & (Unknowns{1} << column)) != 0;
  return varies_along_row && expr.op >= SX_EXP && expr.op <= SX_COS;
}

// Of a block, so that a column fold's parts are a small cost.
int64_t least_rows(const Kernel& kernel) {
  return std::get<Sweep>(kernel.work).column_folds.empty() ? 1 : 24;
}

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

Layout choose_layout(const Kernel& kernel, ExprId id, bool is_paired) {
  if (has_plain_rows(kernel, id, row, is_paired)) return Layout::in_place;
  if (suits_offsets(kernel.exprs, id)) return Layout::indexed;
  const bool is_deep =
      kernel.extents[depth] >= Writer::cache_line && lies_along(kernel.exprs, id, depth);
  return is_deep &&
                 !(lies_along(kernel.exprs, id, row) && kernel.extents[row] > kernel.extents[depth])
             ? Layout::packed_rows
             : Layout::packed_columns;
}

// A tile needs a register for each sum, each vector of b, and one element of a. Packed columns come
// in whole vectors, which eight rows divide.
Tile choose_tile(const Machine& machine, int64_t columns, bool by_columns) {
  const auto vectors = int(std::min<int64_t>(divide_up(columns, machine.lanes), 4));
  if (machine.registers < 32) return {6, std::min(vectors, 2)};
  if (vectors == 4 && !by_columns) return {6, 4};
  return {8, std::min(vectors, 2)};
}

}  // namespace

Tiling choose_tiling(const Kernel& kernel, const Machine& machine) {
  const Extents& n = kernel.extents;
  const auto [a, b, result, has_panels] = std::get<Sweep>(kernel.work).product.value();
  const bool is_paired = machine.multiplies_bf16 && kernel.exprs[a].dtype == SX_BF16;
  const int64_t words = divide_up(n[depth], is_paired ? 2 : 1);
  if (!has_panels && is_better_swapped(kernel, b, is_paired, machine)) {
    const Tile tile = choose_tile(machine, n[row], false);
    const int64_t columns = std::lcm(tile.rows, machine.lanes);
    return {tile,
            Layout::swapped,
            is_paired,
            n[row],
            round_up(words, machine.lanes),
            {n[row], round_up(divide_up(task_multiply_adds, words * n[row]), columns)}};
  }
  const Layout layout = choose_layout(kernel, a, is_paired);
  const bool by_columns = layout == Layout::packed_columns;
  const Tile tile = choose_tile(machine, n[column], by_columns && !has_panels);
  const int64_t panel = int64_t{tile.vectors} * machine.lanes;
  Tiling tiling{
      tile, layout, is_paired,
      by_columns || layout == Layout::indexed ? std::lcm(tile.rows, machine.lanes) : tile.rows};
  tiling.packs_b = !has_panels && !is_narrow(kernel, kernel.exprs[b], machine);

  // An a that is packed is packed again for each block of columns, so those must be wide.
  const int64_t widest = int64_t{4} * machine.lanes;
  const bool packs_a = by_columns || layout == Layout::packed_rows;
  const int64_t least_columns =
      std::max(widest, packs_a ? std::min(n[column], least_packed_columns) : 0);
  const bool fits = has_panels || words * least_columns <= packed_floats;
  tiling.depth = fits ? round_up(words, machine.lanes) : even_size(words, split_depth, widest);
  tiling.block.columns = even_size(n[column], std::min(packed_floats / tiling.depth, int64_t{1024}),
                                   n[column] > widest ? std::lcm(panel, widest) : panel);
  const int64_t rows =
      std::max(divide_up(task_multiply_adds, words * tiling.block.columns), least_rows(kernel));
  tiling.block.rows =
      even_size(n[row], fits ? round_up(rows, tiling.strip) : split_rows, tiling.strip);
  return tiling;
}

int64_t choose_panel_width(int64_t columns, const Machine& machine) {
  return int64_t{choose_tile(machine, columns, false).vectors} * machine.lanes;
}

// Each part is deep enough that summing the parts is a small cost, in time and in memory. A tall
// product has rows enough to share, so it is cut only until b's panels fit.
int64_t choose_depth_parts(const Extents& n) {
  const int64_t least_depth = std::max(int64_t{384}, 2 * std::min(n[row], n[column]));
  const int64_t most = n[row] >= n[depth] ? divide_up(n[depth], 1536) : divide_up(64, n[batch]);
  return std::clamp(n[depth] / least_depth, int64_t{1}, most);
}

Block choose_block(const Kernel& kernel, const Machine& machine) {
  const auto& sweep = std::get<Sweep>(kernel.work);
  if (sweep.product) return choose_tiling(kernel, machine).block;
  const Extents& n = kernel.extents;
  const int64_t work = product(n) * (1 + std::ranges::count_if(kernel.exprs, is_slow));
  const auto tasks =
      int64_t(std::bit_ceil(uint64_t(std::min(divide_up(work, task_elements), most_tasks))));
  const int64_t rows = std::max(divide_up(n[row], tasks), least_rows(kernel));
  // Whole rows stay with the thread that has them from the last kernel.
  const bool has_rows_enough = n[row] >= 16 * rows;
  if (!sweep.passes.empty() || !sweep.row_stores.empty() || n[segment] > 1 || has_rows_enough)
    return {rows, n[column]};
  const int64_t pieces = divide_up(tasks, divide_up(n[row], rows));
  return {rows, round_up(divide_up(n[column], pieces), int64_t{2} * Writer::cache_line)};
}

}  // namespace sx::cpu
