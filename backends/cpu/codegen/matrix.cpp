#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {
namespace {

using enum Scalar;

// (a, b, c, depth, accumulates): each element of a is spread over a vector, and multiplies a row of
// b.
std::string tile_function(Writer& writer, const Multiplication& what, Tile tile) {
  const int width = writer.machine.lanes;
  const Lanes lanes{width, width};
  Function f({ptr, ptr, ptr, i64, i1});
  const Matrix a{f.parameter(0), what.a.row_stride, what.a.column_stride};
  const Matrix b{f.parameter(1), what.b.row_stride};
  std::vector<Variable> sums;
  sums.reserve(size_t(tile.rows) * tile.vectors);
  for (int i = 0; i < tile.rows * tile.vectors; ++i)
    sums.emplace_back(f, spread(f.constant(f32, 0.0), width));

  f.loop({0, f.parameter(3)}, 1, [&](const Value& k) {
    const Value a_column = a.at(0, k);
    const Value b_row = b.at(k, 0);
    std::vector<Value> right;
    right.reserve(tile.vectors);
    for (int j = 0; j < tile.vectors; ++j) right.push_back(f.load(f32, b_row + j * width, lanes));
    for (int i = 0; i < tile.rows; ++i) {
      const Value left = spread(f.load(f32, a_column + i * a.row_stride), width);
      for (int j = 0; j < tile.vectors; ++j) {
        const Variable& sum = sums[i * tile.vectors + j];
        sum.set(multiply_add(left, right[j], sum.get()));
      }
    }
  });

  const auto each_sum = [&](const std::function<void(const Variable&, const Value&)>& action) {
    for (int i = 0; i < tile.rows * tile.vectors; ++i) {
      action(sums[i], f.parameter(2) + (i / tile.vectors * what.c.row_stride +
                                        int64_t{i % tile.vectors} * width));
    }
  };
  f.when(f.parameter(4), [&] {
    each_sum([&](const Variable& sum, const Value& place) {
      const Value before = f.load(f32, place, lanes);
      sum.set(sum.get() + before);
    });
  });
  each_sum([&](const Variable& sum, const Value& place) { f.store(sum.get(), place); });
  return f.finish(writer.modules);
}

// (from, its stride, to, its stride) for one square of vectors. Each round swaps the two
// off-diagonal quarters of ever larger squares.
std::string transpose_function(Writer& writer) {
  const int width = writer.machine.lanes;
  Function f({ptr, i64, ptr, i64});
  std::vector<Value> rows;
  rows.reserve(width);
  for (int i = 0; i < width; ++i)
    rows.push_back(f.load(f32, f.parameter(0) + f.parameter(1) * i, {width, width}));
  for (int half = 1; half < width; half *= 2) {
    std::vector<int> upper;
    std::vector<int> lower;
    for (int lane = 0; lane < width; ++lane) {
      upper.push_back((lane & half) == 0 ? lane : width + lane - half);
      lower.push_back(upper.back() + half);
    }
    for (int i = 0; i < width; ++i) {
      if ((i & half) != 0) continue;
      const Value top = std::exchange(rows[i], pick_lanes(rows[i], rows[i + half], upper));
      rows[i + half] = pick_lanes(top, rows[i + half], lower);
    }
  }
  for (int i = 0; i < width; ++i) f.store(rows[i], f.parameter(2) + f.parameter(3) * i);
  return f.finish(writer.modules);
}

bool lies_along(const Writer& writer, ExprId id, ExprId variable) {
  const backend::Expr& expr = writer.kernel.exprs[id];
  if (expr.kind == backend::Kind::load)
    return stride_along(writer.kernel.exprs, expr.index, variable) == 1;
  return std::ranges::any_of(expr.operands,
                             [&](ExprId operand) { return lies_along(writer, operand, variable); });
}

}  // namespace

void multiply(Writer& writer, const Multiplication& what, Tile tile,
              const BeforeTile& before_tile) {
  Function& f = writer.function;
  const int width = tile.vectors * writer.machine.lanes;
  f.steps(what.rows, tile.rows, [&](const Value& row, int rows) {
    f.steps(what.columns, width, [&](const Value& column, int columns) {
      const Tile size{rows, int(backend::divide_up(columns, writer.machine.lanes))};
      if (before_tile) before_tile(row, column, size);
      const Value i = row - what.rows.begin;
      const Value j = column - what.columns.begin;
      f.call(tile_function(writer, what, size),
             {what.a.at(i, 0), what.b.start + j / width * what.panel_stride, what.c.at(i, j),
              what.depth, f.constant(i1, what.accumulates)});
    });
  });
}

void pack(Writer& writer, Scope& scope, ExprId expr, const Direction& rows,
          const Direction& columns, const Destination& to) {
  scope.each(rows.variable, rows.range, [&](Scope& in_row, const Value& row) {
    in_row.each_vector(columns.variable, columns.range, writer.machine.lanes,
                       [&](Scope& inner, const Value& column) {
                         const Value i = row - rows.range.begin;
                         const Value place = to(i, column - columns.range.begin);
                         writer.function.store(inner.vector(expr), place);
                       });
  });
}

void pack_operand(Writer& writer, Scope& scope, ExprId expr, const Direction& rows,
                  const Direction& columns, const Destination& to, int64_t row_stride) {
  if (lies_along(writer, expr, columns.variable) || !lies_along(writer, expr, rows.variable)) {
    pack(writer, scope, expr, rows, columns, to);
    return;
  }
  constexpr int run = 128;  // long enough to stream, short enough to stay in the first cache
  Function& f = writer.function;
  const int width = writer.machine.lanes;
  const Matrix staged{writer.allocate_floats(int64_t{width} * run), run};
  f.loop(columns.range, width, [&](const Value& column) {
    f.loop(rows.range, run, [&](const Value& first_row) {
      const Range some_rows = rows.range.part(first_row, run);
      pack(writer, scope, expr, {columns.variable, columns.range.part(column, width)},
           {rows.variable, some_rows},
           [&](const Value& i, const Value& j) { return staged.at(i, j); });
      f.loop(some_rows, width, [&](const Value& row) {
        const Value i = row - rows.range.begin;
        f.call(transpose_function(writer), {staged.at(0, row - first_row), run,
                                            to(i, column - columns.range.begin), row_stride});
      });
    });
  });
}

void transpose(Writer& writer, const Matrix& from, const Matrix& to, int64_t rows,
               int64_t columns) {
  Function& f = writer.function;
  f.loop(Range::all(rows), writer.machine.lanes, [&](const Value& row) {
    f.loop(Range::all(columns), writer.machine.lanes, [&](const Value& column) {
      f.call(transpose_function(writer), {from.at(row, column), from.row_stride,
                                          to.transposed().at(row, column), to.row_stride});
    });
  });
}

void fill(Writer& writer, const Value& start, int64_t count, double value) {
  Function& f = writer.function;
  const int width = writer.machine.lanes;
  f.loop(Range::all(count), width,
         [&](const Value& at) { f.store(f.constant(f32, value), start + at, {width, width}); });
}

}  // namespace sx::cpu
