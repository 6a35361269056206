// The kernels that must visit elements in order: scatter-add, cumulative sums and checks.
#include <bit>
#include <numeric>

#include "backends/cuda/codegen/operations.hpp"
#include "backends/cuda/codegen/scope.hpp"

namespace sx::cuda {

using namespace backend;
using namespace axis;

// A warp owns some columns of every row whose number leaves its remainder, so sums need no atomics
// and always have one order. It reads all the ids, 32 at a time, to find its own. Each batch takes
// an equal share of the updates, and has a table to itself.
Grid write(Writer& w, const Scatter& scatter) {
  constexpr int64_t most_warps = 4096;
  const Lanes lanes(w.kernel.exprs, int(std::gcd(w.extent(column), 4)));
  const int64_t slabs = divide_up(w.extent(column), int64_t{warp_size} * lanes.count());
  const int64_t share = divide_up(w.extent(depth), w.extent(batch));
  const int64_t useful =
      std::min({w.extent(row), share / 8, most_warps / (slabs * w.extent(batch))});
  const auto owners = int64_t(std::bit_ceil(uint64_t(useful)));
  const sx_dtype dtype = w.dtype(scatter.update);

  Scope scope(w, lanes);
  scope.define(column,
               fmt::format("(blockIdx.x % {} * 32ull + threadIdx.x) * {}", slabs, lanes.count()));
  scope.define(batch, fmt::format("blockIdx.x / {}", slabs * owners));
  w.line("const u32 owner = blockIdx.x / {} % {};", slabs, owners);
  w.line("const {0} begin = batch * {1}, end = minimum<{0}>(begin + {1}, {2});",
         w.type_along(depth), share, w.extent(depth));
  const auto add_update = [&] {
    Scope in_update = scope;
    w.line("if (column >= {}) break;", w.extent(column));
    in_update.define(depth, "first + __ffs(own) - 1");
    w.line("auto* const place = {} + (batch * {}ull + {}) * {} + column;",
           w.pointer(scatter.table, dtype), w.extent(row), in_update[scatter.id], w.extent(column));
    w.line("auto sums = load<{}>(place);", lanes.count());
    in_update.each_lane({scatter.update}, [&](Scope& in_lane) {
      w.line("sums.at[lane] = add(sums.at[lane], {});", in_lane[scatter.update]);
    });
    w.line("store(place, sums);");
  };
  w.block("for (auto first = begin; first < end; first += 32)", [&] {
    Scope in_search = scope;
    in_search.define(depth, "minimum(first + threadIdx.x, end - 1)");
    w.line("const u64 id = {};", in_search[scatter.id]);
    w.line("const bool is_own = depth == first + threadIdx.x && id < {} && id % {} == owner;",
           w.extent(row), owners);
    w.block("for (u32 own = __ballot_sync(~0u, is_own); own != 0; own &= own - 1)", add_update);
  });
  return {w.extent(batch) * owners * slabs, warp_size};
}

// A thread runs down each column, or a warp where neighbouring columns would not coalesce.
Grid write(Writer& w, const Cumsum& cumsum) {
  constexpr int64_t threads = 128;
  const int64_t width =
      w.extent(column) < warp_size && w.extent(depth) >= warp_size ? warp_size : 1;
  const int64_t lines = w.extent(row) * w.extent(column);
  const Store& store = cumsum.store;
  const sx_dtype dtype = w.dtype(store.value);
  const Lanes lanes(w.kernel.exprs, 1);

  Scope scope(w, lanes);
  w.line("const u64 line = (blockIdx.x * {}ull + threadIdx.x) / {};", threads, width);
  w.line("if (line >= {}) return;", lines);
  scope.define(row, fmt::format("line / {}", w.extent(column)));
  scope.define(column, fmt::format("line % {}", w.extent(column)));
  w.line("{} sum = 0;", register_type(dtype));
  w.block(fmt::format("for (u64 first = 0; first < {}; first += {})", w.extent(depth), width), [&] {
    w.line("const u64 wanted = first + threadIdx.x % {};", width);
    scope.define(depth, fmt::format("minimum<u64>(wanted, {})", w.extent(depth) - 1));
    w.line("sum = add(sum, {}({}));", width > 1 ? "scan_warp" : "", scope[store.value]);
    w.line("if (depth == wanted) *({}) = {};", scope.address(store.argument, dtype, store.index),
           to_memory(apply(SX_CAST, dtype, dtype, {"sum"}), dtype));
    if (width > 1) w.line("sum = __shfl_sync(~0u, sum, 31);");
  });
  return {divide_up(lines * width, threads), threads};
}

// One block, which reports straight to the device's fault unless that is already set.
Grid write(Writer& w, const Check& check) {
  const int64_t count = w.extent(column);
  const int64_t threads = std::min<int64_t>(round_up(count, warp_size), 512);
  const Lanes lanes(w.kernel.exprs, 1);

  Scope scope(w, lanes);
  w.line("i64 from_end = 0;");
  w.line("#pragma unroll 4");
  w.block(fmt::format("for (i64 at = threadIdx.x; at < {}; at += {})", count, threads), [&] {
    Scope in_element = scope;
    in_element.define(column, "at");
    w.line("from_end = maximum(from_end, {} ? 0 : {} - at);", in_element[check.ok], count);
  });
  w.line("__shared__ i64 warps[{}];", threads / warp_size);
  w.line("share_warp<Max>(from_end, warps);");
  w.line("__syncthreads();");
  w.line("from_end = fold_warps<Max, {}>(warps);", threads);
  w.line("if (threadIdx.x != 0 || from_end == 0 || arguments.fault->node) return;");
  scope.define(column, fmt::format("{} - from_end", count));
  w.line("*arguments.fault = {{arguments.node, arguments.turn, (i64)column, (double){}, 1}};",
         scope[check.value]);
  return {1, threads};
}

}  // namespace sx::cuda
