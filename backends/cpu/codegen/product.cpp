// A sweep, and the matrix product that may feed it. The block's part of b is packed into panels
// that stay in the second-level cache; strips of a stream past it, and each strip's epilogue runs
// while its sums are in the first.
#include "backends/cpu/codegen/blocks.hpp"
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
        panel_(int64_t{tiling_.tile.vectors} * writer.machine.lanes),
        per_word_(tiling_.is_paired ? 2 : 1),
        is_split_(tiling_.depth * per_word_ < writer.extent(axis::depth)) {}

  void write() {
    if (tiling_.a == Layout::swapped) return write_swapped();
    const Range all = writer_.all(axis::depth);
    const Matrix sums = place_sums();
    if (tiling_.a == Layout::indexed)
      offsets_ = {writer_.allocate_floats(2 * tiling_.strip),
                  writer_.allocate_floats(2 * tiling_.depth)};
    if (is_split_) {
      f_.loop(all, tiling_.depth * per_word_, [&](const Value& first) {
        const Range depth = all.part(first, tiling_.depth * per_word_);
        const Panels b = place_b(depth);
        prepare(b, depth);
        multiply_strips(b, depth, sums);
      });
    } else {
      const Panels b = place_b(all);
      writer_.unless_in_scratch(block_.column_number(), [&] { prepare(b, all); });
      multiply_strips(b, all, sums);
    }
  }

 private:
  struct Panels {
    Matrix first;
    int64_t stride;
  };

  // Rows, or panels, a power of two apart would compete for the same cache sets.
  Matrix allocate_sums(int64_t rows, int64_t columns) {
    const int64_t stride = columns + Writer::cache_line;
    return {writer_.allocate_floats(rows * stride), stride};
  }

  Panels allocate_panels(int64_t columns) {
    const int64_t stride = tiling_.depth * panel_ + Writer::cache_line;
    return {{writer_.allocate_floats(stride * divide_up(columns, panel_)), panel_}, stride};
  }

  // The store of the bare product, if the tiles can write it themselves: its cache misses are then
  // hidden behind the next tile. It may share its memory with what is loaded at the same index.
  const Store* find_direct_store() const {
    const auto store = std::ranges::find(sweep_.stores, product_.result, &Store::value);
    if (store == sweep_.stores.end() || is_split_ ||
        writer_.extent(axis::column) % writer_.machine.lanes != 0)
      return nullptr;
    const auto may_share = [&](const Expr& it) {
      return it.kind == Kind::load && it.index == store->index;
    };
    return std::ranges::any_of(writer_.kernel.exprs, may_share) ? nullptr : &*store;
  }

  Matrix place_sums() {
    const Store* store = find_direct_store();
    if (store == nullptr)
      return allocate_sums(is_split_ ? tiling_.block.rows : tiling_.strip, tiling_.block.columns);
    block_.leave_out(*store);
    Scope scope = writer_.scope;
    scope.bind(axis::row, block_.rows().begin);
    scope.bind(axis::column, block_.columns().begin);
    return {scope.address(store->argument, SX_F32, store->index), writer_.extent(axis::column)};
  }

  Direction along(const Range& depth) const { return {axis::depth, depth, tiling_.is_paired}; }

  void pack_panels(ExprId operand, const Range& depth, const Direction& across, const Panels& to) {
    const auto place = [&](const Value& k, const Value& j) {
      const Value in_panel = to.first.at(k, j % panel_);
      return in_panel + j / panel_ * to.stride;
    };
    const Exprs& exprs = writer_.kernel.exprs;
    if (lies_along(exprs, operand, axis::depth) && !lies_along(exprs, operand, across.variable)) {
      pack_transposing(writer_, operand, along(depth), across, place, panel_);
    } else {
      pack(writer_, operand, along(depth), across, place);
    }
  }

  Matrix in_place(ExprId operand, const Direction& rows, const Range& depth) {
    Scope scope = writer_.scope;
    const Expr& load = scope.expr(operand);
    scope.bind(rows.variable, rows.range.begin);
    scope.bind(axis::depth, depth.begin);
    const int64_t stride =
        stride_along(writer_.kernel.exprs, load.index, rows.variable).value_or(0);
    return {scope.address(load.number, load.dtype, load.index), stride / per_word_};
  }

  Panels place_b(const Range& depth) {
    if (tiling_.packs_b) return allocate_panels(tiling_.block.columns);
    const Exprs& exprs = writer_.kernel.exprs;
    const Value start = in_place(product_.b, {axis::column, block_.columns()}, depth).start;
    if (product_.has_panels) return {{start, panel_}, depth.extent * panel_};
    return {{start, stride_along(exprs, exprs[product_.b].index, axis::depth).value()}, panel_};
  }

  // What serves every strip.
  void prepare(const Panels& b, const Range& depth) {
    if (tiling_.packs_b) pack_panels(product_.b, depth, {axis::column, block_.columns()}, b);
    if (offsets_)
      write_offsets(writer_, writer_.scope.expr(product_.a).index, along(depth), offsets_->depth);
  }

  Matrix strip_of_a(const Range& rows, const Range& depth) {
    const Direction down{axis::row, rows};
    if (tiling_.a == Layout::in_place) return in_place(product_.a, down, depth);
    if (offsets_) {
      const Exprs& exprs = writer_.kernel.exprs;
      const Expr& a = exprs[product_.a];
      write_offsets(writer_, a.index, down, offsets_->rows);
      const Index rest = without(exprs, without(exprs, a.index, axis::row), axis::depth);
      return {Scope(writer_.scope).address(a.number, a.dtype, rest), 0, 0};
    }
    const bool by_rows = tiling_.a == Layout::packed_rows;
    const Matrix packed{writer_.allocate_floats(tiling_.depth * tiling_.strip),
                        by_rows ? tiling_.depth : tiling_.strip};
    pack(writer_, product_.a, by_rows ? down : along(depth), by_rows ? along(depth) : down,
         [&](const Value& i, const Value& j) { return packed.at(i, j); });
    return by_rows ? packed : packed.transposed();
  }

  void multiply_strips(const Panels& b, const Range& depth, const Matrix& block_sums) {
    const Value begin = f_.constant(Scalar::i64, depth.begin);
    const Value end = f_.constant(Scalar::i64, depth.end);
    const bool has_every_row = is_split_ || find_direct_store() != nullptr;
    f_.loop(block_.rows(), tiling_.strip, [&](const Value& first) {
      const Range rows = block_.rows().part(first, tiling_.strip);
      const Matrix sums =
          has_every_row ? block_sums.from(first - block_.rows().begin, 0) : block_sums;
      multiply(
          writer_,
          {strip_of_a(rows, depth), b.first, sums, b.stride, rows, block_.columns(),
           (end - begin + (per_word_ - 1)) / per_word_, 0 < begin, tiling_.is_paired, offsets_},
          tiling_.tile);
      f_.when(equal(end, depth.extent), [&] { block_.write_rows(rows, sums); });
    });
  }

  // The transpose of the sums is b's transpose times a's.
  void write_swapped() {
    const Range depth = writer_.all(axis::depth);
    const Range rows = writer_.all(axis::row);
    const int64_t height = round_up(rows.extent, writer_.machine.lanes);
    const int64_t width = tiling_.block.columns;
    const Panels a = allocate_panels(height);
    const Matrix swapped = allocate_sums(width, height);
    const Matrix sums = allocate_sums(height, width);
    writer_.unless_in_scratch(writer_.scope[axis::batch],
                              [&] { pack_panels(product_.a, depth, {axis::row, rows}, a); });
    multiply(writer_,
             {in_place(product_.b, {axis::column, block_.columns()}, depth), a.first, swapped,
              a.stride, block_.columns(), rows, depth.extent / per_word_, 0, tiling_.is_paired},
             tiling_.tile);
    transpose(writer_, swapped, sums, width, height);
    block_.write_rows(rows, sums);
  }

  Writer& writer_;
  Function& f_;
  const Sweep& sweep_;
  const Product& product_;
  BlockWriter& block_;
  Tiling tiling_;
  int64_t panel_;
  int64_t per_word_;
  bool is_split_;  // along the depth
  std::optional<Offsets> offsets_;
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
