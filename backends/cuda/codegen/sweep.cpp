// A sweep: a thread block for each of the plan's blocks. A thread with no element of its own
// repeats a neighbour's and keeps nothing, so that all of them reach every barrier.
#include "backends/cuda/codegen/blocks.hpp"
#include "backends/cuda/codegen/operations.hpp"
#include "backends/cuda/codegen/scope.hpp"

namespace sx::cuda {
namespace {

using namespace backend;
using Body = std::function<void(Scope&)>;

// A variable of the text in which each thread folds its own elements.
struct Accumulator {
  std::string name;
  sx_op op;
  ExprId term;
};
using Accumulators = std::vector<Accumulator>;

class SweepWriter {
 public:
  SweepWriter(Writer& writer, const Sweep& sweep)
      : w_(writer),
        sweep_(sweep),
        team_(team_for(writer.kernel)),
        lanes_(writer.kernel.exprs, team_.lanes),
        across_(column_blocks(writer.kernel.extents, sweep.block)) {
    for (const Store& store : sweep.stores) results_.push_back(store.value);
    for (const BlockFold& fold : sweep.column_folds) results_.push_back(fold.term);
    for (const BlockFold& fold : sweep.total_folds) results_.push_back(fold.term);
    everything_ = results_;
    for (const Store& store : sweep.row_stores) everything_.push_back(store.value);
    for (const auto& pass : sweep.passes) {
      for (const RowFold& fold : pass) everything_.push_back(fold.term);
    }
  }

  Grid write() {
    Scope scope(w_, lanes_);
    write_position(scope);
    for (const BlockFold& fold : sweep_.total_folds)
      totals_.push_back(accumulator(fmt::format("total{}", fold.argument), fold.op, fold.term));
    if (!team_.loops_along_rows()) {
      for (const BlockFold& fold : sweep_.column_folds) start_columns(fold);
    }
    scope.hoist(everything_);
    if (sweep_.passes.empty() && sweep_.stores.empty() && !team_.loops_along_rows())
      w_.line("#pragma unroll 4");
    const std::string rows = fmt::format("for ({} top = begin; top < end; top += {})",
                                         w_.type_along(axis::row), team_.height);
    w_.block(rows, [&] { write_row(scope); });
    if (!team_.loops_along_rows()) finish_columns();
    finish_totals();
    return {block_count(w_.kernel.extents, sweep_.block), team_.threads};
  }

 private:
  // Blocks that are neighbours in the grid are neighbours in memory.
  void write_position(Scope& scope) {
    const int64_t down = row_blocks(w_.kernel.extents, sweep_.block);
    w_.line("const u32 x = threadIdx.x % {0}, y = threadIdx.x / {0}, part = blockIdx.x / {1};",
            team_.width, across_);
    w_.line("const {} left = blockIdx.x % {} * {}ull;", w_.type_along(axis::column), across_,
            sweep_.block.columns);
    w_.line("const {0} begin = part % {1} * {2}ull, end = minimum<{0}>(begin + {2}, {3});",
            w_.type_along(axis::row), down, sweep_.block.rows, w_.extent(axis::row));
    if (w_.extent(axis::batch) > 1) scope.define(axis::batch, fmt::format("part / {}", down));
    if (team_.loops_along_rows()) return;
    const bool has_spare = team_.vectors < team_.width;
    w_.line("const u32 vector = {};",
            has_spare ? fmt::format("minimum(x, {}u)", team_.vectors - 1) : "x");
    place_vector(scope, has_spare ? "x == vector" : "true");
  }

  void place_vector(Scope& scope, const std::string& is_own) {
    const int64_t in_segment = divide_up(sweep_.block.columns, team_.lanes);
    const int64_t last = round_up(w_.extent(axis::column), team_.lanes) - team_.lanes;
    const std::string wanted = fmt::format("left + vector % {} * {}", in_segment, team_.lanes);
    if (w_.extent(axis::segment) > 1)
      scope.define(axis::segment, fmt::format("vector / {}", in_segment));
    if (w_.extent(axis::column) % sweep_.block.columns == 0) {
      scope.define(axis::column, wanted);
      w_.line("const bool has_column = {};", is_own);
    } else {
      scope.define(axis::column,
                   fmt::format("minimum<{}>({}, {})", w_.type_along(axis::column), wanted, last));
      w_.line("const bool has_column = {} && column == {};", is_own, wanted);
    }
  }

  // Only the vector that crosses the row's end pays for checking each lane.
  void whole_or_last(Scope& scope, const Body& body) {
    if (!is_ragged()) return body(scope);
    Scope whole = scope;
    Scope last = scope;
    last.crosses_end = true;
    w_.block(fmt::format("if (column + {} <= {})", team_.lanes, w_.extent(axis::column)),
             [&] { body(whole); });
    w_.block("else", [&] { body(last); });
  }

  void each_vector(Scope& in_row, const ExprIds& wanted, int unrolled, const Body& body) {
    if (!team_.loops_along_rows()) return whole_or_last(in_row, body);
    w_.line("#pragma unroll {}", unrolled);
    const std::string vectors =
        fmt::format("for ({} vector = x; vector < {}; vector += {})",
                    team_.vectors > INT32_MAX ? "u64" : w_.type_along(axis::column), team_.vectors,
                    team_.width);
    w_.block(vectors, [&] {
      Scope in_vector = in_row;
      place_vector(in_vector, "true");
      in_vector.hoist(wanted);
      whole_or_last(in_vector, body);
    });
  }

  void write_row(Scope scope) {
    if (team_.threads == team_.width) {
      scope.define(axis::row, "top");
      w_.line("const bool has_row = true;");
    } else {
      scope.define(axis::row, "minimum(top + y, end - 1)");
      w_.line("const bool has_row = y < {} && row == top + y;", team_.height);
    }
    scope.hoist(everything_);
    for (const auto& pass : sweep_.passes) write_pass(scope, pass);
    scope.hoist(everything_);
    if (!results_.empty())
      each_vector(scope, results_, sweep_.stores.empty() ? 4 : 1,
                  [&](Scope& it) { write_results(it); });
    for (const Store& store : sweep_.row_stores) {
      const sx_dtype dtype = w_.dtype(store.value);
      w_.line("if (has_row && x == 0) *({}) = {};",
              scope.address(store.argument, dtype, store.index),
              to_memory(scope[store.value], dtype));
    }
    // With more passes, another's barrier comes between reading a row's warps and writing the next.
    if (sweep_.passes.size() == 1 && team_.width > warp_size && sweep_.block.rows > team_.height)
      w_.line("__syncthreads();");
  }

  void write_pass(Scope& in_row, const std::vector<RowFold>& pass) {
    Accumulators folds;
    ExprIds terms;
    for (const RowFold& fold : pass) {
      folds.push_back(accumulator(fmt::format("fold{}", fold.result), fold.op, fold.term));
      terms.push_back(fold.term);
    }
    in_row.hoist(terms);
    each_vector(in_row, terms, 2, [&](Scope& in_vector) {
      in_vector.each_lane(terms, [&](Scope& in_lane) {
        for (const Accumulator& fold : folds) add_term(in_lane, fold, has_lane(in_lane));
      });
    });
    fold_threads(folds, team_.width);
    for (size_t i = 0; i < pass.size(); ++i) in_row.bind(pass[i].result, folds[i].name);
  }

  // A store may overwrite what another one reads, so they all come last.
  void write_results(Scope& scope) {
    for (const Store& store : sweep_.stores)
      w_.line("{} out{};", vector_type(store.value), store.argument);
    if (team_.loops_along_rows()) {
      for (const BlockFold& fold : sweep_.column_folds) {
        start_columns(fold);
        w_.line("if (top != begin) {} = load<{}>({}{});", columns(fold), team_.lanes, part(fold),
                lanes_left());
      }
    }
    scope.each_lane(results_, [&](Scope& in_lane) {
      for (const Store& store : sweep_.stores) {
        w_.line("out{}.at[lane] = {};", store.argument,
                to_memory(in_lane[store.value], w_.dtype(store.value)));
      }
      for (const BlockFold& fold : sweep_.column_folds)
        add_term(in_lane, {columns(fold) + ".at[lane]", fold.op, fold.term}, "has_row");
      for (const Accumulator& total : totals_)
        add_term(in_lane, total, "has_row && " + has_lane(in_lane));
    });
    for (const Store& store : sweep_.stores) {
      w_.line("if (has_row && has_column) store({}, out{}{});",
              scope.address(store.argument, w_.dtype(store.value), store.index), store.argument,
              scope.crosses_end ? lanes_left() : "");
    }
    if (team_.loops_along_rows()) {
      for (const BlockFold& fold : sweep_.column_folds)
        w_.line("if (has_column) store({}, {}{});", part(fold), columns(fold), lanes_left());
    }
  }

  bool is_ragged() const { return w_.extent(axis::column) % team_.lanes != 0; }

  std::string has_lane(const Scope& scope) const {
    if (!scope.crosses_end) return "has_column";
    return fmt::format("has_column && column + lane < {}", w_.extent(axis::column));
  }

  // The last argument of an access that must stop at the row's end.
  std::string lanes_left() const {
    return is_ragged() ? fmt::format(", {} - column", w_.extent(axis::column)) : "";
  }

  Accumulator accumulator(const std::string& name, sx_op op, ExprId term) {
    w_.line("{} {} = {};", register_type(w_.dtype(term)), name, fold_start(op, w_.dtype(term)));
    return {name, op, term};
  }

  void add_term(Scope& scope, const Accumulator& fold, std::string_view condition) {
    w_.line("if ({0}) {1} = {2}::of({1}, {3});", condition, fold.name, fold_name(fold.op),
            scope[fold.term]);
  }

  // Leaves every thread with the result over its run of `width`.
  void fold_threads(const Accumulators& folds, int64_t width) {
    for (const auto& [name, op, term] : folds) {
      if (width <= warp_size) {
        w_.line("{0} = fold_lanes<{1}, {2}>({0});", name, fold_name(op), width);
      } else {
        w_.line("__shared__ {} {}_warps[{}];", register_type(w_.dtype(term)), name,
                team_.threads / warp_size);
        w_.line("share_warp<{1}>({0}, {0}_warps);", name, fold_name(op));
      }
    }
    if (width <= warp_size || folds.empty()) return;
    w_.line("__syncthreads();");
    for (const Accumulator& fold : folds)
      w_.line("{0} = fold_warps<{1}, {2}>({0}_warps);", fold.name, fold_name(fold.op), width);
  }

  std::string vector_type(ExprId id) const {
    return fmt::format("Vector<{}, {}>", memory_type(w_.dtype(id)), team_.lanes);
  }

  static std::string columns(const BlockFold& fold) {
    return fmt::format("columns{}", fold.argument);
  }

  std::string part(const BlockFold& fold) {
    const int64_t segments = w_.extent(axis::segment);
    return fmt::format("{} + {} * {}ull + column", w_.pointer(fold.argument, w_.dtype(fold.term)),
                       segments > 1 ? fmt::format("(part * {}ull + segment)", segments) : "part",
                       w_.extent(axis::column));
  }

  void start_columns(const BlockFold& fold) {
    w_.line("{} {};", vector_type(fold.term), columns(fold));
    w_.line("#pragma unroll");
    w_.line("for (u32 lane = 0; lane < {}; ++lane) {}.at[lane] = {};", team_.lanes, columns(fold),
            fold_start(fold.op, w_.dtype(fold.term)));
  }

  void finish_columns() {
    int64_t widest = 0;
    for (const BlockFold& fold : sweep_.column_folds)
      widest = std::max(widest, size_of(w_.dtype(fold.term)));
    if (widest > 0 && team_.height > 1)
      w_.line("__shared__ Vector<u8, {}> scratch[{}];", widest * team_.lanes, team_.threads);
    for (const BlockFold& fold : sweep_.column_folds) {
      if (team_.height > 1) {
        w_.line("fold_columns<{}, {}, {}>({}, scratch);", fold_name(fold.op), team_.width,
                team_.height, columns(fold));
      }
      w_.line("if (y == 0 && has_column) store({}, {}{});", part(fold), columns(fold),
              lanes_left());
    }
  }

  void finish_totals() {
    fold_threads(totals_, team_.threads);
    for (size_t i = 0; i < totals_.size(); ++i) {
      const BlockFold& fold = sweep_.total_folds[i];
      w_.line("if (threadIdx.x == 0) {}[blockIdx.x] = {};",
              w_.pointer(fold.argument, w_.dtype(fold.term)), totals_[i].name);
    }
  }

  Writer& w_;
  const Sweep& sweep_;
  Team team_;
  Lanes lanes_;
  int64_t across_;
  ExprIds results_;     // of the last pass
  ExprIds everything_;  // of all passes
  Accumulators totals_;
};

}  // namespace

Grid write(Writer& writer, const Sweep& sweep) { return SweepWriter(writer, sweep).write(); }

}  // namespace sx::cuda
