// Runs f32 matrix products with OpenBLAS. Whatever it declines runs as it did before.
#include <cblas.h>

#include <limits>
#include <sexpgpu/pack.hpp>
#include <sexpgpu/plugin.hpp>

namespace {

// An operand as BLAS sees it: rows or columns lie together, `leading` elements apart.
struct Matrix {
  // It is read where it lies if BLAS can, and is otherwise copied by the back end.
  explicit Matrix(sx_layout& offered) {
    if (!fits(offered)) fits(offered = sx::row_major(offered.type));
    layout = offered;
  }

  bool fits(const sx_layout& offered) {
    const int last = offered.type.rank - 1;
    const int inner = offered.strides[last] == 1 ? last : last - 1;
    transpose = inner == last ? CblasNoTrans : CblasTrans;
    leading = offered.strides[inner == last ? last - 1 : last];
    return offered.strides[inner] == 1 && leading >= offered.type.dims[inner] &&
           leading <= std::numeric_limits<blasint>::max();
  }

  const float* at(const void* address, int64_t batch, int64_t row = 0) const {
    const auto* first = static_cast<const float*>(address);
    for (int axis = layout.type.rank - 3; axis >= 0; batch /= layout.type.dims[axis--])
      first += batch % layout.type.dims[axis] * layout.strides[axis];
    return first + row * layout.strides[layout.type.rank - 2];
  }

  sx_layout layout{};
  CBLAS_TRANSPOSE transpose = CblasNoTrans;
  int64_t leading = 0;
};

struct Product {
  static std::unique_ptr<Product> claim(const sx_offer& offer, sx_terms& terms) {
    const sx::Type left = offer.operands[0].type, result = offer.results[0].type;
    const int last = result.rank - 1;
    const int64_t m = result.dims[last - 1], n = result.dims[last], k = left.dims[last];
    // A thin product is better off fused with its neighbours.
    const auto [least, most] = std::minmax({m, n, k});
    if (result.dtype != SX_F32 || least < 8 || most > std::numeric_limits<blasint>::max())
      return nullptr;

    openblas_set_num_threads(1);
    terms.summary = "sgemm";
    return std::make_unique<Product>(Product{Matrix(offer.operands[0]), Matrix(offer.operands[1]),
                                             result.count() / (m * n), m, n, k, offer.threads});
  }

  // OpenBLAS's own threads would make the rounding depend on their number. These share fixed
  // blocks.
  void run(const sx_call& call) const {
    constexpr int64_t rows = 192;
    const int64_t blocks = (m + rows - 1) / rows;
#pragma omp parallel for num_threads(threads) if (batches * m * n * k > 1000000)
    for (int64_t i = 0; i < batches * blocks; ++i) {
      const int64_t batch = i / blocks, row = i % blocks * rows;
      cblas_sgemm(CblasRowMajor, a.transpose, b.transpose, std::min(rows, m - row), n, k, 1,
                  a.at(call.operands[0], batch, row), a.leading, b.at(call.operands[1], batch),
                  b.leading, 0, static_cast<float*>(call.results[0]) + (batch * m + row) * n, n);
    }
  }

  Matrix a, b;
  int64_t batches, m, n, k;
  uint32_t threads;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  static const char* const operators[] = {"matmul", nullptr};
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_pack<Product>("openblas", "cpu", operators));
  });
}
