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

constexpr int64_t split_depth = 256;  // where a whole panel of b would not fit
constexpr int64_t split_rows = 256;   // whose sums then wait in cache
constexpr int64_t least_packed_columns = 96;
constexpr int64_t most_columns = 1024;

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

// A tile needs a register for each sum, each vector of b, and one element of a. Packed columns come
// in whole vectors, which eight rows divide.
Tile choose_tile(const Machine& machine, int64_t columns, bool by_columns) {
  const auto vectors = int(std::min<int64_t>(divide_up(columns, machine.lanes), 4));
  if (machine.registers < 32) return {6, std::min(vectors, 2)};
  if (vectors == 4 && !by_columns) return {6, 4};
  return {8, std::min(vectors, 2)};
}

// A block has all of the few rows. The tile's rows run along its columns.
Tiling tile_swapped(const Extents& n, const Layouts& layouts, const Machine& machine) {
  const int64_t words = divide_up(n[depth], layouts.per_word());
  const Tile tile = choose_tile(machine, n[row], false);
  const int64_t columns = std::min(divide_up(task_multiply_adds, words * n[row]), n[column]);
  return {.layouts = layouts,
          .tile = tile,
          .strip = n[row],
          .depth = round_up(words, machine.lanes),
          .block = {n[row], round_up(columns, std::lcm(tile.rows, machine.lanes))}};
}

}  // namespace

Tiling choose_tiling(const Kernel& kernel, const Machine& machine) {
  using enum Layouts::A;
  const Extents& n = kernel.extents;
  const Layouts layouts = choose_layouts(kernel, machine);
  if (layouts.a == swapped) return tile_swapped(n, layouts, machine);
  const bool is_prepacked = layouts.b == Layouts::B::prepacked;
  const Tile tile = choose_tile(machine, n[column], layouts.a == packed_columns && !is_prepacked);
  const bool has_vectors_of_rows = layouts.a == packed_columns || layouts.a == indexed;
  const int64_t strip = has_vectors_of_rows ? std::lcm(tile.rows, machine.lanes) : tile.rows;

  // An a that is packed is packed again for each block of columns, so those must be wide.
  const int64_t widest = int64_t{4} * machine.lanes;
  const bool packs_a = layouts.a == packed_columns || layouts.a == packed_rows;
  const int64_t least_columns =
      std::max(widest, packs_a ? std::min(n[column], least_packed_columns) : 0);
  const int64_t words = divide_up(n[depth], layouts.per_word());
  const bool fits = is_prepacked || words * least_columns <= packed_floats;
  const int64_t panel_depth =
      fits ? round_up(words, machine.lanes) : even_size(words, split_depth, widest);

  const int64_t panel = int64_t{tile.vectors} * machine.lanes;
  const int64_t columns = even_size(n[column], std::min(packed_floats / panel_depth, most_columns),
                                    n[column] > widest ? std::lcm(panel, widest) : panel);
  const int64_t task_rows =
      std::max(divide_up(task_multiply_adds, words * columns), least_rows(kernel));
  const int64_t rows = even_size(n[row], fits ? round_up(task_rows, strip) : split_rows, strip);
  return {layouts, tile, strip, panel_depth, {rows, columns}};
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
