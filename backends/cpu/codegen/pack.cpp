#include "backends/cpu/codegen/pack.hpp"

#include "backends/cpu/codegen/operations.hpp"

namespace sx::cpu {
namespace {

using namespace backend;
using enum Scalar;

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

bool counts_along(const Exprs& exprs, const Index& index, ExprId variable) {
  return std::ranges::any_of(index.factors, [&](const auto& term) {
    const auto [id, factor] = term;
    return factor == 1 && (id == variable || (exprs[id].kind == Kind::remainder &&
                                              counts_along(exprs, exprs[id].index, variable)));
  });
}

Value word_at(const Direction& direction, const Value& at) {
  const Value position = at - direction.range.begin;
  return direction.is_paired ? position >> 1 : position;
}

void store_pairs(const Value& elements, int active, const Value& place) {
  Function& f = *place.function;
  f.store(to_memory(select(f.mask({elements.lanes, active}), elements, 0.0), SX_BF16), place);
}

void store_half_words(const Value& elements, const Value& is_first, const Value& place) {
  Function& f = *place.function;
  const Value bits = convert("bitcast", elements, i32);
  const Value second = f.load(i32, place, {elements.lanes, elements.lanes}) | bits;
  const Value first = bits >> 16;
  f.store(select(is_first, first, second), place);
}

}  // namespace

bool lies_along(const Exprs& exprs, ExprId expr, ExprId variable) {
  if (exprs[expr].kind == Kind::load) return counts_along(exprs, exprs[expr].index, variable);
  return std::ranges::any_of(exprs[expr].operands,
                             [&](ExprId operand) { return lies_along(exprs, operand, variable); });
}

void pack(Writer& writer, ExprId expr, const Direction& rows, const Direction& columns,
          const Destination& to) {
  const int width = writer.machine.lanes * (columns.is_paired ? 2 : 1);
  const int wide = std::max(width, writer.wide_lanes(columns.variable, columns.range, 4));
  Scope(writer.scope).each(rows.variable, rows.range, [&](Scope& in_row, const Value& row) {
    const Value i = word_at(rows, row);
    in_row.each_vector(columns.variable, columns.range, wide, [&](Scope& inner, const Value& at) {
      const Value elements = inner.vector(expr);
      for (int first = 0; first < inner.lanes().active; first += width) {
        const Value place = to(i, word_at(columns, at + first));
        const Value some = some_lanes(elements, first, width);
        if (columns.is_paired) {
          store_pairs(some, inner.lanes().active - first, place);
        } else if (rows.is_paired) {
          store_half_words(some, equal(row & 1, 0), place);
        } else {
          writer.function.store(some, place);
        }
      }
    });
  });
}

void pack_transposing(Writer& writer, ExprId expr, const Direction& rows, const Direction& columns,
                      const Destination& to, int64_t row_stride) {
  constexpr int64_t run =
      128;  // words: long enough to stream, short enough to stay in the first cache
  Function& f = writer.function;
  const int64_t width = writer.machine.lanes;
  const int per_word = rows.is_paired ? 2 : 1;
  const Matrix staged{writer.allocate_floats(width * run), run};
  f.loop(columns.range, width, [&](const Value& column) {
    f.loop(rows.range, run * per_word, [&](const Value& first_row) {
      const Direction some_rows{rows.variable, rows.range.part(first_row, run * per_word),
                                rows.is_paired};
      pack(writer, expr, {columns.variable, columns.range.part(column, width)}, some_rows,
           [&](const Value& i, const Value& j) { return staged.at(i, j); });
      f.loop(some_rows.range, width * per_word, [&](const Value& row) {
        const Value i = word_at(rows, row);
        f.call(transpose_function(writer), {staged.at(0, word_at(some_rows, row)), run,
                                            to(i, word_at(columns, column)), row_stride});
      });
    });
  });
}

Index without(const Exprs& exprs, Index index, ExprId variable) {
  std::erase_if(index.factors, [&](const auto& term) {
    return (exprs[term.first].unknowns & exprs[variable].unknowns) != 0;
  });
  return index;
}

void write_offsets(Writer& writer, const Index& index, const Direction& along, const Value& to) {
  Function& f = writer.function;
  const int width = writer.machine.lanes;
  const Index varying = index + without(writer.kernel.exprs, index, along.variable) * -1;
  Scope(writer.scope)
      .each_vector(along.variable, along.range, width, [&](Scope& lanes, const Value& at) {
        f.store(f.constant(i64, 0) + lanes.position(varying, i64),
                f.address(to, i64, at - along.range.begin), {width, width});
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

void fill(Writer& writer, const Value& start, const Value& count, double value) {
  Function& f = writer.function;
  const int width = writer.machine.lanes;
  f.loop({0, count}, width,
         [&](const Value& at) { f.store(f.constant(f32, value), start + at, {width, width}); });
}

}  // namespace sx::cpu
