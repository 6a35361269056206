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
  ProductWriter(Writer& writer, const Product& product, BlockWriter& block)
      : writer_(writer),
        f_(writer.function),
        product_(product),
        block_(block),
        tiling_(choose_tiling(writer.kernel, writer.machine)),
        panel_(int64_t{tiling_.tile.vectors} * writer.machine.lanes),
        per_word_(tiling_.is_paired ? 2 : 1),
        is_split_(tiling_.depth * per_word_ < writer.extent(axis::depth)),
        b_{writer.allocate_floats(tiling_.depth * tiling_.block.columns), panel_},
        sums_{
            writer.allocate_floats((is_split_ ? tiling_.block.rows : tiling_.strip) * sum_stride()),
            sum_stride()} {}

  void write() {
    const Range all = writer_.all(axis::depth);
    if (is_split_) {
      f_.loop(all, tiling_.depth * per_word_, [&](const Value& first) {
        const Range depth = all.part(first, tiling_.depth * per_word_);
        pack_b(depth);
        multiply_strips(depth);
      });
    } else {
      writer_.unless_in_scratch(writer_.task() / row_blocks(writer_.kernel.extents, tiling_.block),
                                [&] { pack_b(all); });
      multiply_strips(all);
    }
  }

 private:
  // Rows a power of two apart would compete for the same cache sets.
  int64_t sum_stride() const { return tiling_.block.columns + Writer::cache_line; }

  Direction along(const Range& depth) const { return {axis::depth, depth, tiling_.is_paired}; }

  void pack_b(const Range& depth) {
    const auto place = [&](const Value& k, const Value& j) {
      const Value in_panel = b_.at(k, j % panel_);
      return in_panel + j / panel_ * (tiling_.depth * panel_);
    };
    const Direction columns{axis::column, block_.columns()};
    const Exprs& exprs = writer_.kernel.exprs;
    if (lies_along(exprs, product_.b, axis::depth) &&
        !lies_along(exprs, product_.b, axis::column)) {
      pack_transposing(writer_, product_.b, along(depth), columns, place, panel_);
    } else {
      pack(writer_, product_.b, along(depth), columns, place);
    }
  }

  Matrix strip_of_a(const Range& rows, const Range& depth) {
    if (tiling_.a == Layout::in_place) {
      Scope scope = writer_.scope;
      const Expr& a = scope.expr(product_.a);
      scope.bind(axis::row, rows.begin);
      scope.bind(axis::depth, depth.begin);
      const int64_t stride = stride_along(writer_.kernel.exprs, a.index, axis::row).value_or(0);
      return {scope.address(a.number, a.dtype, a.index), stride / per_word_};
    }
    const bool by_rows = tiling_.a == Layout::packed_rows;
    const Matrix packed{writer_.allocate_floats(tiling_.depth * tiling_.strip),
                        by_rows ? tiling_.depth : tiling_.strip};
    const Direction down{axis::row, rows};
    pack(writer_, product_.a, by_rows ? down : along(depth), by_rows ? along(depth) : down,
         [&](const Value& i, const Value& j) { return packed.at(i, j); });
    return by_rows ? packed : packed.transposed();
  }

  void multiply_strips(const Range& depth) {
    const Value begin = f_.constant(Scalar::i64, depth.begin);
    const Value end = f_.constant(Scalar::i64, depth.end);
    f_.loop(block_.rows(), tiling_.strip, [&](const Value& first) {
      const Range rows = block_.rows().part(first, tiling_.strip);
      const Matrix sums = is_split_ ? sums_.from(first - block_.rows().begin, 0) : sums_;
      multiply(writer_,
               {strip_of_a(rows, depth), b_, sums, tiling_.depth * panel_, rows, block_.columns(),
                (end - begin + (per_word_ - 1)) / per_word_, 0 < begin, tiling_.is_paired},
               tiling_.tile);
      f_.when(equal(end, depth.extent), [&] { block_.write_rows(rows, sums); });
    });
  }

  Writer& writer_;
  Function& f_;
  const Product& product_;
  BlockWriter& block_;
  Tiling tiling_;
  int64_t panel_;
  int64_t per_word_;
  bool is_split_;  // along the depth
  Matrix b_, sums_;
};

}  // namespace

int64_t write(Writer& writer, const Sweep& sweep) {
  BlockWriter block(writer, sweep);
  if (sweep.product) {
    ProductWriter(writer, *sweep.product, block).write();
  } else {
    block.write_rows(block.rows());
  }
  block.finish();
  return block_count(writer.kernel.extents, sweep.block);
}

}  // namespace sx::cpu
