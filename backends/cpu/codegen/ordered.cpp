// The kernels that must visit elements in order: scatter-add, cumulative sums and checks.
#include "backends/cpu/codegen/operations.hpp"
#include "backends/cpu/codegen/writer.hpp"

namespace sx::cpu {

using namespace backend;

namespace {

int64_t task_count(int64_t elements, int64_t most) {
  constexpr int64_t task_elements = 32768;
  return std::min(divide_up(elements, task_elements), most);
}

// Floats are summed in f64, or a long sum would lose its small terms.
void write_running_sum(Writer& writer, Scope& in_columns, const Store& store, int lanes) {
  const sx_dtype dtype = in_columns.expr(store.value).dtype;
  const Scalar wide = is_float(dtype) ? Scalar::f64 : register_scalar(dtype);
  const Value zero = convert("fpext", fold_start(writer.function, SX_SUM, dtype), wide);
  const Variable sum(writer.function, spread(zero, lanes));
  in_columns.each(axis::depth, writer.all(axis::depth), [&](Scope& element, const Value&) {
    const Value term = convert("fpext", element[store.value], wide);
    sum.set(instruction(is_float(dtype) ? "fadd" : "add", sum.get(), term));
    const Value total = convert("fptrunc", sum.get(), register_scalar(dtype));
    element.store(store, apply(SX_CAST, dtype, {total}));
  });
}

}  // namespace

// A task owns every row whose number leaves its remainder, so that none is shared. Each reads all
// the ids, so there are fewer tasks than columns.
int64_t write(Writer& writer, const Scatter& scatter) {
  Function& f = writer.function;
  const int64_t width = writer.extent(axis::column);
  const int64_t tasks =
      task_count(writer.extent(axis::depth) * width, std::min<int64_t>(divide_up(width, 32), 64));
  const Value table = writer.scope.argument(scatter.table);
  writer.scope.each(axis::depth, writer.all(axis::depth), [&](Scope& in_update, const Value&) {
    const Value row = apply(SX_CAST, SX_I64, {in_update[scatter.id]});
    const Value is_inside = compare("icmp ult", row, writer.extent(axis::row));
    f.when(is_inside & equal(row % tasks, writer.task()), [&] {
      in_update.each_vector(
          axis::column, writer.all(axis::column), writer.lanes_along(axis::column),
          [&](Scope& element, const Value& column) {
            const Value update = element[scatter.update];
            const Value place = f.address(table, update.scalar, row * width + column);
            f.store(f.load(update.scalar, place, element.lanes()) + update, place, element.lanes());
          });
    });
  });
  return tasks;
}

int64_t write(Writer& writer, const Cumsum& cumsum) {
  const int64_t rows =
      divide_up(writer.extent(axis::row), task_count(product(writer.kernel.extents), 512));
  const int lanes = writer.lanes_along(axis::column);
  const Store& store = cumsum.store;
  writer.scope.each(axis::row, writer.all(axis::row).part(writer.task() * rows, rows),
                    [&](Scope& in_row, const Value&) {
                      in_row.each_vector(axis::column, writer.all(axis::column), lanes,
                                         [&](Scope& in_columns, const Value&) {
                                           write_running_sum(writer, in_columns, store, lanes);
                                         });
                    });
  return divide_up(writer.extent(axis::row), rows);
}

int64_t write(Writer& writer, const Check& check) {
  Function& f = writer.function;
  const Value position = writer.scope.argument(check.report);
  const Value value = f.address(position, Scalar::i8, offsetof(CheckReport, value));
  f.store(-1, position);
  writer.scope.each(axis::column, writer.all(axis::column), [&](Scope& element, const Value& at) {
    f.when(!element[check.ok], [&] {
      f.when(f.load(Scalar::i64, position) < 0, [&] {
        const Value x = element[check.value];
        f.store(at, position);
        f.store(convert(x.scalar == Scalar::f32  ? "fpext"
                        : x.scalar <= Scalar::i8 ? "uitofp"
                                                 : "sitofp",
                        x, Scalar::f64),
                value);
      });
    });
  });
  return 1;
}

}  // namespace sx::cpu
