#include "backends/cpu/codegen/matrix.hpp"

namespace sx::cpu {
namespace {

using enum Scalar;

Value dot_pairs(const Value& a, const Value& b, const Value& sum) {
  Function& f = *sum.function;
  const auto pairs = [&](const Value& x) {
    return f.define(bf16, 2 * x.lanes,
                    "bitcast " + x.typed() + " to " + type_text(bf16, 2 * x.lanes));
  };
  return f.call(f32, sum.lanes, "llvm.x86.avx512bf16.dpbf16ps.512", {sum, pairs(a), pairs(b)});
}

// (a, b, c, depth, accumulates, offsets...): each element of a is spread over a vector, and
// multiplies a row of b.
std::string tile_function(Writer& writer, const Multiplication& what, Tile tile) {
  const int width = writer.machine.lanes;
  const Lanes lanes{width, width};
  std::vector parameters{ptr, ptr, ptr, i64, i1};
  if (what.a_offsets) parameters.insert(parameters.end(), {ptr, ptr});
  Function f(parameters);
  const Matrix a{f.parameter(0), what.a.row_stride, what.a.column_stride};
  const Matrix b{f.parameter(1), what.b.row_stride};
  const auto offset = [&](int table, const Value& i) {
    return f.load(i64, f.address(f.parameter(table), i64, i));
  };
  std::vector<Value> a_rows;
  a_rows.reserve(tile.rows);
  for (int i = 0; i < tile.rows; ++i)
    a_rows.push_back(what.a_offsets ? a.start + offset(5, i) : a.at(i, 0));
  std::vector<Variable> sums;
  sums.reserve(size_t(tile.rows) * tile.vectors);
  for (int i = 0; i < tile.rows * tile.vectors; ++i)
    sums.emplace_back(f, spread(f.constant(f32, 0.0), width));

  f.loop({0, f.parameter(3)}, 1, [&](const Value& k) {
    const Value a_column = what.a_offsets ? offset(6, k) : k * a.column_stride;
    const Value b_row = b.at(k, 0);
    std::vector<Value> right;
    right.reserve(tile.vectors);
    for (int j = 0; j < tile.vectors; ++j) right.push_back(f.load(f32, b_row + j * width, lanes));
    for (int i = 0; i < tile.rows; ++i) {
      const Value left = spread(f.load(f32, a_rows[i] + a_column), width);
      for (int j = 0; j < tile.vectors; ++j) {
        const Variable& sum = sums[i * tile.vectors + j];
        sum.set((what.is_paired ? dot_pairs : multiply_add)(left, right[j], sum.get()));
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

}  // namespace

void multiply(Writer& writer, const Multiplication& what, Tile tile) {
  Function& f = writer.function;
  const int width = tile.vectors * writer.machine.lanes;
  f.steps(what.rows, tile.rows, [&](const Value& row, int rows) {
    f.steps(what.columns, width, [&](const Value& column, int columns) {
      const Tile size{rows, int(backend::divide_up(columns, writer.machine.lanes))};
      const Value i = row - what.rows.begin;
      const Value j = column - what.columns.begin;
      std::vector arguments{what.a.at(i, 0), what.b.start + j / width * what.panel_stride,
                            what.c.at(i, j), what.depth, f.constant(i1, what.accumulates)};
      if (const auto& offsets = what.a_offsets)
        arguments.insert(arguments.end(), {f.address(offsets->rows, i64, i), offsets->depth});
      f.call(tile_function(writer, what, size), arguments);
    });
  });
}

}  // namespace sx::cpu
