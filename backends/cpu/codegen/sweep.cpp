#include "backends/cpu/codegen/sweep.hpp"

#include "backends/cpu/codegen/operations.hpp"

namespace sx::cpu {

using namespace backend;

namespace {

// So that each thread keeps the rows that it has from the last kernel. Each band packs all of a
// product's b, which is a small cost only if it is tall.
int64_t count_bands(const Writer& writer) {
  constexpr int64_t least_rows = 192;
  return std::clamp<int64_t>(writer.extent(axis::row) / least_rows, 1,
                             divide_up(writer.machine.threads, writer.extent(axis::batch)));
}

// Tasks go down each column of blocks in a band of rows, and then on to the next band.
std::pair<Value, Value> block_of(const Value& task, int64_t down, int64_t across, int64_t bands) {
  if (across == 1 || bands == 1) return {task % down, task / down};
  const int64_t band_height = divide_up(down, bands);
  const Value top = task / (band_height * across) * band_height;
  const Value in_band = task % (band_height * across);
  const Value height = at_most(down - top, band_height);
  return {top + in_band % height, in_band / height};
}

}  // namespace

BlockWriter::BlockWriter(Writer& writer, const Sweep& sweep)
    : writer_(writer), f_(writer.function), sweep_(sweep) {
  const int64_t down = row_blocks(writer.kernel.extents, sweep.block);
  const int64_t across = column_blocks(writer.kernel.extents, sweep.block);
  const Value batch = writer.task() / (down * across);
  const auto [row_block, column_block] =
      block_of(writer.task() % (down * across), down, across, count_bands(writer));
  column_number_ = batch * across + column_block;
  number_ = column_number_ * down + row_block;
  writer.scope.bind(axis::batch, batch);
  rows_ = writer.all(axis::row).part(row_block * sweep.block.rows, sweep.block.rows);
  columns_ =
      across == 1
          ? writer.all(axis::column)
          : writer.all(axis::column).part(column_block * sweep.block.columns, sweep.block.columns);
  lanes_ = writer.wide_lanes(axis::column, columns_, 2);
  part_ = batch * down + row_block;

  for (const Store& store : sweep.stores) writer.scope.argument(store.argument);
  for (const BlockFold& fold : sweep.total_folds)
    totals_.emplace_back(f_, start(fold.op, fold.term));
  for (const BlockFold& fold : sweep.column_folds) {
    writer.scope.argument(fold.argument);
    each_element(writer.scope, [&](Scope& element, const Value& column) {
      f_.store(start(fold.op, fold.term), part_address(element, fold, column), element.lanes());
    });
  }
}

Value BlockWriter::start(sx_op op, ExprId term) {
  return spread(fold_start(f_, op, writer_.scope.expr(term).dtype), lanes_);
}

Value BlockWriter::step(Scope& element, sx_op op, ExprId term, const Value& before) {
  const Value after = fold_step(op, before, element[term]);
  const Lanes lanes = element.lanes();
  return lanes.active == lanes.count ? after : select(f_.mask(lanes), after, before);
}

Value BlockWriter::part_address(Scope& element, const BlockFold& fold, const Value& column) {
  const Value segment = part_ * writer_.extent(axis::segment) + element[axis::segment];
  const Value index = segment * writer_.extent(axis::column) + column;
  return f_.address(element.argument(fold.argument), memory_scalar(element.expr(fold.term).dtype),
                    index);
}

void BlockWriter::each_element(Scope& in_row, const Scope::Body& body) {
  in_row.each(axis::segment, writer_.all(axis::segment), [&](Scope& in_segment, const Value&) {
    in_segment.each_vector(axis::column, columns_, lanes_, body);
  });
}

void BlockWriter::write_pass(Scope& in_row, const std::vector<RowFold>& folds) {
  std::vector<Variable> sums;
  sums.reserve(folds.size());
  for (const RowFold& fold : folds) sums.emplace_back(f_, start(fold.op, fold.term));
  each_element(in_row, [&](Scope& element, const Value&) {
    for (size_t i = 0; i < folds.size(); ++i)
      sums[i].set(step(element, folds[i].op, folds[i].term, sums[i].get()));
  });
  for (size_t i = 0; i < folds.size(); ++i)
    in_row.bind(folds[i].result, fold_lanes(folds[i].op, sums[i].get()));
}

void BlockWriter::write_results(Scope& element, const Value& column) {
  for (size_t i = 0; i < totals_.size(); ++i) {
    const BlockFold& fold = sweep_.total_folds[i];
    totals_[i].set(step(element, fold.op, fold.term, totals_[i].get()));
  }
  for (const BlockFold& fold : sweep_.column_folds) {
    const Value term = element[fold.term];
    const Value place = part_address(element, fold, column);
    f_.store(fold_step(fold.op, f_.load(term.scalar, place, element.lanes()), term), place,
             element.lanes());
  }
  // A store may overwrite what another one reads.
  for (const Store& store : sweep_.stores) element[store.value];
  for (const Store& store : sweep_.stores) element.store(store, element[store.value]);
}

void BlockWriter::write_rows(const Range& some, const std::optional<Matrix>& products) {
  Scope(writer_.scope).each(axis::row, some, [&](Scope& in_row, const Value& row) {
    for (const auto& pass : sweep_.passes) write_pass(in_row, pass);
    each_element(in_row, [&](Scope& element, const Value& column) {
      if (products) {
        const Value i = row - some.begin;
        // Their rows end at a whole vector of the machine's, and ours may be two of those.
        const auto present = int(round_up(element.lanes().active, writer_.machine.lanes));
        element.bind(sweep_.product->result,
                     f_.load(Scalar::f32, products->at(i, column - columns_.begin),
                             {lanes_, std::min(present, lanes_)}));
      }
      write_results(element, column);
    });
    for (const Store& store : sweep_.row_stores) in_row.store(store, in_row[store.value]);
  });
}

void BlockWriter::finish() {
  for (size_t i = 0; i < totals_.size(); ++i) {
    const BlockFold& fold = sweep_.total_folds[i];
    const Value total = fold_lanes(fold.op, totals_[i].get());
    f_.store(total, f_.address(writer_.scope.argument(fold.argument), total.scalar, number_));
  }
}

}  // namespace sx::cpu
