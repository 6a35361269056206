#include <utility>

#include "backends/cuda/plan/excerpt.hpp"
#include "backends/cuda/plan/passes.hpp"

namespace sx::cuda {
namespace {

using namespace backend;
using namespace axis;

// What a stored value adds to the product.
struct Epilogue {
  sx_dtype dtype;
  std::optional<Matrix> addend;
  std::optional<ExprId> bias;
};

// Until the end, a matrix's `argument` holds its buffer.
class Splitter {
 public:
  Splitter(const Job& job, Buffers& buffers, Jobs& out)
      : job_(job),
        exprs_(job.kernel.exprs),
        extents_(job.kernel.extents),
        sweep_(std::get<Sweep>(job.kernel.work)),
        product_(*sweep_.product),
        dtype_(exprs_[product_.a].dtype),
        buffers_(buffers),
        out_(out) {}

  void run() {
    if (sweep_ != Sweep{.product = product_, .stores = sweep_.stores, .block = sweep_.block})
      throw std::logic_error("a product's kernel does more than store");
    Matmul matmul{extents_[batch], extents_[row], extents_[column],
                  extents_[depth], dtype_,        dtype_};
    matmul.a = operand(product_.a, row, depth);
    matmul.b = operand(product_.b, depth, column);
    for (const Store& store : sweep_.stores) {
      if (write_directly(matmul, store)) return;
    }
    matmul.result = temporary(dtype_, extents_[batch], extents_[row], extents_[column]);
    Excerpt rest(job_, extents_[batch], row, column);
    rest.read_instead(product_.result, matmul.result.argument, dtype_, matmul.result);
    const Sweep sweep = copy_sweep(rest, nullptr);
    add_matmul(matmul);
    out_.push_back(std::move(rest).finish(sweep));
  }

 private:
  bool depends(ExprId id, ExprId on) const {
    return (exprs_[id].unknowns & exprs_[on].unknowns) != 0;
  }

  // An index as an aligned matrix whose rows run along `inner`.
  std::optional<Matrix> view(int64_t argument, sx_dtype dtype, Index index, ExprId outer,
                             ExprId inner) const {
    const auto take = [&](ExprId variable, int64_t if_single) {
      const auto term = index.factors.extract(variable);
      return extents_[variable] == 1 ? if_single : term ? term.mapped() : 0;
    };
    const Matrix matrix{job_.step.buffers[argument], index.offset,
                        take(outer, pitch_for(extents_[inner], dtype)), take(batch, 0), false};
    const auto is_aligned = [&](int64_t count) {
      return count >= 0 && pitch_for(count, dtype) == count;
    };
    const bool fits = take(inner, 1) == 1 && index.factors.empty() &&
                      matrix.pitch >= extents_[inner] && is_aligned(matrix.offset) &&
                      is_aligned(matrix.pitch) && is_aligned(matrix.batch_stride);
    return fits ? std::optional(matrix) : std::nullopt;
  }

  std::optional<Matrix> view(ExprId id, ExprId outer, ExprId inner) const {
    const Expr& load = exprs_[id];
    if (load.kind != Kind::load || !load.operands.empty()) return std::nullopt;
    return view(load.number, load.dtype, load.index, outer, inner);
  }

  Matrix temporary(sx_dtype dtype, int64_t batches, int64_t rows, int64_t columns) {
    const int64_t pitch = pitch_for(columns, columns < 8 ? dtype : SX_BF16);
    return {add_temporary(buffers_, batches * rows * pitch * size_of(dtype)), 0, pitch,
            batches > 1 ? rows * pitch : 0, false};
  }

  Matrix pack(ExprId id, sx_dtype dtype, ExprId outer, ExprId inner) {
    const int64_t batches = depends(id, batch) ? extents_[batch] : 1;
    const Matrix matrix = temporary(dtype, batches, extents_[outer], extents_[inner]);
    Excerpt part(job_, batches, outer, inner);
    const Store store{part.argument(matrix.argument), part.cast(part.copy(id), dtype),
                      part.position(matrix)};
    out_.push_back(std::move(part).finish({.stores = {store}}));
    return matrix;
  }

  // Whether what `id` reads lies together along this variable.
  bool runs_along(ExprId id, ExprId variable) const {
    for (; exprs_[id].kind == Kind::apply; id = exprs_[id].operands[exprs_[id].op == SX_SELECT]) {
    }
    return exprs_[id].kind == Kind::load && stride_along(exprs_, exprs_[id].index, variable) == 1;
  }

  Matrix operand(ExprId id, ExprId rows, ExprId columns) {
    if (const auto matrix = view(id, rows, columns)) return *matrix;
    std::optional<Matrix> matrix = view(id, columns, rows);
    if (!matrix && extents_[columns] > 1 && !runs_along(id, rows))
      return pack(id, dtype_, rows, columns);
    if (!matrix) matrix = pack(id, dtype_, columns, rows);
    matrix->is_transposed = true;
    return *matrix;
  }

  // Whether `id` is the product plus terms that cuBLASLt can add. It rounds only once, at the end.
  bool match(ExprId id, Epilogue& epilogue) const {
    const Expr& it = exprs_[id];
    if (id == product_.result) return true;
    if (it.kind != Kind::apply || (it.dtype != SX_F32 && it.dtype != dtype_)) return false;
    if (it.op == SX_CAST) return match(it.operands[0], epilogue);
    if (it.op != SX_ADD) return false;
    const int side = depends(it.operands[0], product_.result) ? 0 : 1;
    const ExprId term = it.operands[1 - side];
    if (depends(term, product_.result) || !match(it.operands[side], epilogue)) return false;
    if (!epilogue.addend && exprs_[term].dtype == epilogue.dtype) {
      epilogue.addend = view(term, row, column);
      if (epilogue.addend) return true;
    }
    if (epilogue.bias || extents_[batch] > 1 || depends(term, row)) return false;
    epilogue.bias = term;
    return true;
  }

  // cuBLASLt cannot be told to leave the state alone after a fault, so it never writes there.
  bool write_directly(Matmul matmul, const Store& store) {
    Epilogue epilogue{exprs_[store.value].dtype};
    const auto result = view(store.argument, epilogue.dtype, store.index, row, column);
    if (!result || buffers_[result->argument].place == Buffer::Place::input) return false;
    if (!match(store.value, epilogue)) return false;

    Excerpt rest(job_, extents_[batch], row, column);
    rest.read_instead(store.value, result->argument, epilogue.dtype, *result);
    const Sweep sweep = copy_sweep(rest, &store);
    for (ExprId id = 0; id < std::ssize(exprs_); ++id) {
      const bool is_overwritten =
          exprs_[id].kind == Kind::load && job_.step.buffers[exprs_[id].number] == result->argument;
      if (id != store.value && rest.has_copied(id) && (is_overwritten || id == product_.result))
        return false;
    }

    matmul.result = *result;
    matmul.result_dtype = epilogue.dtype;
    matmul.addend = epilogue.addend;
    if (epilogue.bias) {
      if (exprs_[*epilogue.bias].dtype == epilogue.dtype)
        matmul.bias = view(*epilogue.bias, segment, column);
      if (!matmul.bias || matmul.bias->argument == result->argument)
        matmul.bias = pack(*epilogue.bias, epilogue.dtype, segment, column);
    }
    add_matmul(matmul);
    if (!sweep.stores.empty()) out_.push_back(std::move(rest).finish(sweep));
    return true;
  }

  Sweep copy_sweep(Excerpt& rest, const Store* except) const {
    Sweep sweep;
    for (const Store& store : sweep_.stores) {
      if (&store != except) sweep.stores.push_back(rest.copy(store));
    }
    return sweep;
  }

  void add_matmul(const Matmul& whole) {
    for (int64_t first = 0; first < whole.batches; first += most_batches) {
      Matmul part = whole;
      part.batches = std::min(most_batches, whole.batches - first);
      const auto skip = [&](Matrix& matrix) { matrix.offset += first * matrix.batch_stride; };
      for (Matrix* matrix : {&part.a, &part.b, &part.result}) skip(*matrix);
      if (part.addend) skip(*part.addend);
      add_call(part);
    }
  }

  void add_call(Matmul matmul) {
    Job job{{.kind = Step::Kind::launch, .nodes = job_.step.nodes},
            {extents_, Sweep{.product = Product{}}}};
    job.kernel.extents[batch] = matmul.batches;
    const auto number = [&](Matrix& matrix) {
      job.step.buffers.push_back(std::exchange(matrix.argument, int(job.step.buffers.size())));
    };
    for (Matrix* matrix : {&matmul.a, &matmul.b, &matmul.result}) number(*matrix);
    if (matmul.addend) number(*matmul.addend);
    if (matmul.bias) number(*matmul.bias);
    job.matmul = matmul;
    out_.push_back(std::move(job));
  }

  const Job& job_;
  const Exprs& exprs_;
  const Extents& extents_;
  const Sweep& sweep_;
  const Product& product_;
  sx_dtype dtype_;  // of the operands
  Buffers& buffers_;
  Jobs& out_;
};

}  // namespace

Jobs split_products(const Jobs& jobs, Buffers& buffers) {
  Jobs out;
  for (const Job& job : jobs) {
    const auto* sweep = std::get_if<Sweep>(&job.kernel.work);
    sweep != nullptr && sweep->product ? Splitter(job, buffers, out).run() : out.push_back(job);
  }
  return out;
}

}  // namespace sx::cuda
