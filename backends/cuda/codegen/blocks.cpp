#include "backends/cuda/codegen/blocks.hpp"

#include <bit>

#include "backends/cuda/codegen/lanes.hpp"
#include "backends/cuda/codegen/writer.hpp"

namespace sx::cuda {
namespace {

using namespace backend;
using namespace axis;

constexpr int64_t usual_threads = 256;
constexpr int64_t widest_row = 512;       // more threads would have under 128 registers each
constexpr int64_t most_threads = 768;     // for long rows, so that few are in the cache at once
constexpr int64_t most_lane_values = 96;  // in a thread's registers
constexpr int64_t blocks_to_fill = 1024;  // about eight for each multiprocessor of an H100

// Accesses are 16 bytes wide: 4 lanes of f32, or 8 of bf16. A fold costs the same however many
// lanes there are, so it gets 8 too.
int choose_lanes(const Kernel& kernel, int64_t block_columns) {
  const auto& sweep = std::get<Sweep>(kernel.work);
  int64_t values = std::ssize(sweep.stores) + std::ssize(sweep.column_folds);
  int lanes = sweep.passes.empty() ? 4 : 8;
  for (const Expr& expr : kernel.exprs) {
    if ((expr.unknowns & kernel.exprs[column].unknowns) == 0) continue;
    if (expr.kind == Kind::load) ++values;
    if (expr.dtype == SX_BF16) lanes = 8;
  }
  for (; lanes > 1; lanes /= 2) {
    if (block_columns < lanes) continue;
    if (block_columns % lanes != 0 && block_columns != kernel.extents[column]) continue;
    const Lanes tried(kernel.exprs, lanes);
    const auto is_aligned = [&](const Store& store) { return tried.is_aligned(store.index); };
    if (values * lanes <= most_lane_values && std::ranges::all_of(sweep.stores, is_aligned)) break;
  }
  return lanes;
}

Team team_for_block(const Kernel& kernel, const Block& block) {
  const bool folds_rows = !std::get<Sweep>(kernel.work).passes.empty();
  const int lanes = choose_lanes(kernel, block.columns);
  const int64_t vectors = kernel.extents[segment] * divide_up(block.columns, lanes);
  int64_t width = vectors;
  if (vectors > widest_row) {
    width = !folds_rows ? usual_threads : vectors < 4 * most_threads ? widest_row : most_threads;
    return {lanes, vectors, width, 1, width};
  }
  if (folds_rows)
    width =
        width < warp_size ? int64_t(std::bit_ceil(uint64_t(width))) : round_up(width, warp_size);
  const int64_t height = std::clamp<int64_t>(usual_threads / width, 1, block.rows);
  return {lanes, vectors, width, height, round_up(width * height, warp_size)};
}

int64_t choose_columns(const Kernel& kernel) {
  const auto& sweep = std::get<Sweep>(kernel.work);
  const int64_t columns = kernel.extents[column];
  if (!sweep.passes.empty() || !sweep.row_stores.empty() || kernel.extents[segment] > 1)
    return columns;
  const int64_t lanes = choose_lanes(kernel, columns);
  const int64_t vectors = divide_up(columns, lanes);
  int64_t most = usual_threads;
  if (!sweep.column_folds.empty()) {
    // A tall block leaves fewer parts. Where those are being combined, a narrow one makes more
    // blocks.
    most = sweep.stores.empty() && vectors < blocks_to_fill ? 8 : warp_size;
  } else if (!sweep.total_folds.empty() && kernel.extents[row] == 1) {
    most *= std::max<int64_t>(8, vectors / (usual_threads * blocks_to_fill));
  }
  // Of equal size, so that the last has no idle threads, and starting on 32-byte sectors.
  return std::min(columns, lanes * round_up(divide_up(vectors, divide_up(vectors, most)), 8));
}

}  // namespace

Block choose_block(const Kernel& kernel) {
  const auto& sweep = std::get<Sweep>(kernel.work);
  const int64_t rows = kernel.extents[row];
  Block block{rows, choose_columns(kernel)};
  block.rows = team_for_block(kernel, block).height;
  if (sweep.column_folds.empty() && (sweep.total_folds.empty() || !sweep.passes.empty()))
    return block;
  // Each block leaves a part to combine, so there are no more than fill the device.
  const int64_t turns = block_count(kernel.extents, block) / blocks_to_fill;
  block.rows = std::min(rows, block.rows * std::max<int64_t>(turns, 4));
  return block;
}

Team team_for(const Kernel& kernel) {
  return team_for_block(kernel, std::get<Sweep>(kernel.work).block);
}

}  // namespace sx::cuda
