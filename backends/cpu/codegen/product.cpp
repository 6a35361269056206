// A sweep, and the matrix product that may feed it. The block's part of b is packed into panels
// that stay in the second-level cache; strips of a stream past it, and each strip's epilogue runs
// while its sums are in the first.
#include "backends/cpu/codegen/operands.hpp"
#include "backends/cpu/codegen/sweep.hpp"

namespace sx::cpu {
namespace {

using namespace backend;

class ProductWriter {
 public:
  ProductWriter(Writer& writer, const Sweep& sweep, BlockWriter& block)
      : writer_(writer),
        f_(writer.function),
        sweep_(sweep),
        product_(sweep.product.value()),
        block_(block),
        tiling_(choose_tiling(writer.kernel, writer.machine)),
        operands_(writer, product_, tiling_),
        per_word_(tiling_.layouts.per_word()),
        is_split_(tiling_.depth * per_word_ < writer.extent(axis::depth)),
        direct_store_(find_direct_store()) {}

  void write() {
    if (tiling_.layouts.a == Layouts::A::swapped) {
      write_swapped();
    } else if (is_split_) {
      write_split();
    } else {
      write_whole();
    }
  }

 private:
  // A thread's panels serve its next block too, if that has the same columns.
  void write_whole() {
    const Range depth = writer_.all(axis::depth);
    const Matrix sums = direct_store_ != nullptr
                            ? take_over(*direct_store_)
                            : allocate_sums(tiling_.strip, tiling_.block.columns);
    const Panels b = operands_.place_b(block_.columns(), depth);
    writer_.unless_in_scratch(block_.column_number(),
                              [&] { operands_.prepare(b, block_.columns(), depth); });
    multiply_strips(b, depth, sums);
  }

  // The whole block's sums wait in cache from one part of the depth to the next.
  void write_split() {
    const Range all = writer_.all(axis::depth);
    const Matrix sums = allocate_sums(tiling_.block.rows, tiling_.block.columns);
    const int64_t step = tiling_.depth * per_word_;
    f_.loop(all, step, [&](const Value& first) {
      const Range depth = all.part(first, step);
      const Panels b = operands_.place_b(block_.columns(), depth);
      operands_.prepare(b, block_.columns(), depth);
      multiply_strips(b, depth, sums);
    });
  }

  // The transpose of the sums is b's transpose times a's.
  void write_swapped() {
    const Range depth = writer_.all(axis::depth);
    const Range rows = writer_.all(axis::row);
    const int64_t height = round_up(rows.extent, writer_.machine.lanes);
    const int64_t width = tiling_.block.columns;
    const Panels a = operands_.allocate_panels(height);
    const Matrix swapped = allocate_sums(width, height);
    const Matrix sums = allocate_sums(height, width);
    writer_.unless_in_scratch(writer_.scope[axis::batch], [&] {
      operands_.pack_panels(product_.a, depth, {axis::row, rows}, a);
    });
    multiply(writer_,
             {.a = operands_.in_place(product_.b, {axis::column, block_.columns()}, depth),
              .b = a.first,
              .c = swapped,
              .panel_stride = a.stride,
              .rows = block_.columns(),
              .columns = rows,
              .depth = depth.extent / per_word_,
              .accumulates = 0,
              .is_paired = tiling_.layouts.is_paired},
             tiling_.tile);
    transpose(writer_, swapped, sums, width, height);
    block_.write_rows(rows, sums);
  }

  void multiply_strips(const Panels& b, const Range& depth, const Matrix& block_sums) {
    const Value begin = f_.constant(Scalar::i64, depth.begin);
    const Value end = f_.constant(Scalar::i64, depth.end);
    const bool has_every_row = is_split_ || direct_store_ != nullptr;
    f_.loop(block_.rows(), tiling_.strip, [&](const Value& first) {
      const Range rows = block_.rows().part(first, tiling_.strip);
      const Matrix sums =
          has_every_row ? block_sums.from(first - block_.rows().begin, 0) : block_sums;
      multiply(writer_,
               {.a = operands_.strip_of_a(rows, depth),
                .b = b.first,
                .c = sums,
                .panel_stride = b.stride,
                .rows = rows,
                .columns = block_.columns(),
                .depth = (end - begin + (per_word_ - 1)) / per_word_,
                .accumulates = 0 < begin,
                .is_paired = tiling_.layouts.is_paired,
                .a_offsets = operands_.offsets_of_a()},
               tiling_.tile);
      f_.when(equal(end, depth.extent), [&] { block_.write_rows(rows, sums); });
    });
  }

  // Rows a power of two apart would compete for the same cache sets.
  Matrix allocate_sums(int64_t rows, int64_t columns) {
    const int64_t stride = columns + Writer::cache_line;
    return {writer_.allocate_floats(rows * stride), stride};
  }

  // The store of the bare product, if the tiles can write it themselves: its cache misses are then
  // hidden behind the next tile. It may share its memory with what is loaded at the same index.
  const Store* find_direct_store() const {
    // Shallow tiles hide nothing, and long rows are then better written in order.
    if (writer_.extent(axis::depth) < 32 && writer_.extent(axis::column) > 64) return nullptr;
    const auto store = std::ranges::find(sweep_.stores, product_.result, &Store::value);
    if (store == sweep_.stores.end() || is_split_ ||
        writer_.extent(axis::column) % writer_.machine.lanes != 0)
      return nullptr;
    const auto may_share = [&](const Expr& it) {
      return it.kind == Kind::load && it.index == store->index;
    };
    return std::ranges::any_of(writer_.kernel.exprs, may_share) ? nullptr : &*store;
  }

  // The block's part of what `store` would have written.
  Matrix take_over(const Store& store) {
    block_.leave_out(store);
    Scope scope = writer_.scope;
    scope.bind(axis::row, block_.rows().begin);
    scope.bind(axis::column, block_.columns().begin);
    return {scope.address(store.argument, SX_F32, store.index), writer_.extent(axis::column)};
  }

  Writer& writer_;
  Function& f_;
  const Sweep& sweep_;
  const Product& product_;
  BlockWriter& block_;
  Tiling tiling_;
  OperandWriter operands_;
  int64_t per_word_;
  bool is_split_;  // along the depth
  const Store* direct_store_;
};

}  // namespace

int64_t write(Writer& writer, const Sweep& sweep) {
  BlockWriter block(writer, sweep);
  if (sweep.product) {
    ProductWriter(writer, sweep, block).write();
  } else {
    block.write_rows(block.rows());
  }
  block.finish();
  return block_count(writer.kernel.extents, sweep.block);
}

}  // namespace sx::cpu
