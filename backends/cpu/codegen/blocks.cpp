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

constexpr int64_t least_rows_per_part = 32;  // so that a column fold's parts are a small cost
constexpr int64_t packed_floats = 96 << 10;  // of b: under half of a second-level cache
constexpr int64_t split_depth = 512;         // where a whole panel of b would not fit
constexpr int64_t split_rows = 256;          // whose sums then wait in cache

// The least multiple of `unit` that cuts `extent` into no more pieces than `most` does.
int64_t even_size(int64_t extent, int64_t most, int64_t unit) {
  const int64_t pieces = divide_up(extent, std::max(most / unit, int64_t{1}) * unit);
  return round_up(divide_up(extent, pieces), unit);
}

bool can_read_in_place(const Kernel& kernel, const Expr& a) {
  if (a.kind != Kind::load || a.dtype != SX_F32 || !stride_along(kernel.exprs, a.index, row))
    return false;
  return kernel.extents[depth] == 1 || stride_along(kernel.exprs, a.index, depth) == 1;
}

// A tile needs a register for each sum, each vector of b, and one element of a. Packed rows come
// in whole vectors, which eight rows divide.
Tile choose_tile(const Machine& machine, int64_t columns, bool packs_a) {
  const auto vectors = int(std::min<int64_t>(divide_up(columns, machine.lanes), 4));
  if (machine.registers < 32) return {6, std::min(vectors, 2)};
  if (vectors == 4 && !packs_a) return {6, 4};
  return {8, std::min(vectors, 2)};
}

}  // namespace

Tiling choose_tiling(const Kernel& kernel, const Machine& machine) {
  const Extents& n = kernel.extents;
  const bool packs_a =
      !can_read_in_place(kernel, kernel.exprs[std::get<Sweep>(kernel.work).product->a]);
  const Tile tile = choose_tile(machine, n[column], packs_a);
  const int64_t panel = int64_t{tile.vectors} * machine.lanes;
  Tiling tiling{tile, packs_a, packs_a ? std::lcm(tile.rows, machine.lanes) : tile.rows};

  const bool fits = n[depth] * 4 * machine.lanes <= packed_floats;
  tiling.depth = even_size(n[depth], fits ? packed_floats : split_depth, machine.lanes);
  tiling.block.columns =
      even_size(n[column], std::min(packed_floats / tiling.depth, int64_t{1024}), panel);
  const int64_t rows = divide_up(task_multiply_adds, n[depth] * tiling.block.columns);
  tiling.block.rows =
      even_size(n[row], fits ? round_up(rows, tiling.strip) : split_rows, tiling.strip);
  return tiling;
}

Block choose_block(const Kernel& kernel, const Machine& machine) {
  const auto& sweep = std::get<Sweep>(kernel.work);
  if (sweep.product) return choose_tiling(kernel, machine).block;
  const Extents& n = kernel.extents;
  const auto tasks =
      int64_t(std::bit_ceil(uint64_t(std::min(divide_up(product(n), task_elements), most_tasks))));
  const int64_t least_rows = sweep.column_folds.empty() ? 1 : least_rows_per_part;
  const int64_t rows = std::max(divide_up(n[row], tasks), least_rows);
  if (!sweep.passes.empty() || !sweep.row_stores.empty() || n[segment] > 1)
    return {rows, n[column]};
  const int64_t pieces = divide_up(tasks, divide_up(n[row], rows));
  return {rows, round_up(divide_up(n[column], pieces), Writer::cache_line)};
}

}  // namespace sx::cpu
