// cuBLASLt is column-major, and a row-major matrix is its transpose there. So this computes
// result^T = b^T a^T, in which the bias has one element for each row, as the epilogue wants.
#include "backends/cuda/runtime/cublas.hpp"

#include <bit>

#include "backends/cuda/program.hpp"

#define SX_CUBLAS(function, ...) \
  check_cublas(SX_NVIDIA(cublas_lt, function)(__VA_ARGS__), #function)

namespace sx::cuda {
namespace {

void check_cublas(cublasStatus_t status, const std::string& what) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(fmt::format("cuBLASLt failed in {}: {}", what,
                                       SX_NVIDIA(cublas_lt, cublasLtGetStatusString)(status)));
}

template <class Value>
void set(cublasLtMatmulDesc_t it, cublasLtMatmulDescAttributes_t name, Value value) {
  SX_CUBLAS(cublasLtMatmulDescSetAttribute, it, name, static_cast<const void*>(&value),
            sizeof(Value));
}

template <class Value>
void set(cublasLtMatrixLayout_t it, cublasLtMatrixLayoutAttribute_t name, Value value) {
  SX_CUBLAS(cublasLtMatrixLayoutSetAttribute, it, name, &value, sizeof value);
}

template <class Value>
void set(cublasLtMatmulPreference_t it, cublasLtMatmulPreferenceAttributes_t name, Value value) {
  SX_CUBLAS(cublasLtMatmulPreferenceSetAttribute, it, name, &value, sizeof value);
}

Owned<cublasLtMatrixLayout_t> make_layout(const Matrix& matrix, sx_dtype dtype, int64_t batches,
                                          int64_t rows, int64_t columns) {
  if (matrix.is_transposed) std::swap(rows, columns);
  auto layout = own(SX_NVIDIA(cublas_lt, cublasLtMatrixLayoutDestroy), [&](auto* it) {
    SX_CUBLAS(cublasLtMatrixLayoutCreate, it, dtype == SX_BF16 ? CUDA_R_16BF : CUDA_R_32F, columns,
              rows, matrix.pitch);
  });
  if (batches > 1) {
    set(layout.get(), CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, int32_t(batches));
    set(layout.get(), CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
  }
  return layout;
}

// Of every matrix of the batch, in bytes. Buffers start on multiples of 256.
uint32_t alignment_of(const Matrix& matrix, sx_dtype dtype) {
  const int64_t steps = (matrix.offset | matrix.pitch | matrix.batch_stride) * size_of(dtype);
  return uint32_t{1} << std::countr_zero(uint64_t(steps | 256));
}

Owned<cublasLtMatmulPreference_t> make_preference(const Matmul& m) {
  auto preference = own(SX_NVIDIA(cublas_lt, cublasLtMatmulPreferenceDestroy),
                        [](auto* it) { SX_CUBLAS(cublasLtMatmulPreferenceCreate, it); });
  auto* const it = preference.get();
  set(it, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, uint64_t{matmul_workspace_bytes});
  // The other ways to split the depth would sum the parts in bf16.
  set(it, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(it, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(m.b, m.operand_dtype));
  set(it, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(m.a, m.operand_dtype));
  set(it, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
      alignment_of(m.addend.value_or(m.result), m.result_dtype));
  set(it, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(m.result, m.result_dtype));
  return preference;
}

}  // namespace

Owned<cublasLtHandle_t> open_cublas() {
  return own(SX_NVIDIA(cublas_lt, cublasLtDestroy),
             [](auto* it) { SX_CUBLAS(cublasLtCreate, it); });
}

LibraryProduct::LibraryProduct(Owned<cublasLtHandle_t> handle, const Matmul& matmul)
    : handle_(std::move(handle)), matmul_(matmul) {
  const Matmul& m = matmul;
  a_ = make_layout(m.a, m.operand_dtype, m.batches, m.rows, m.depth);
  b_ = make_layout(m.b, m.operand_dtype, m.batches, m.depth, m.columns);
  addend_ = make_layout(m.addend.value_or(m.result), m.result_dtype, m.batches, m.rows, m.columns);
  result_ = make_layout(m.result, m.result_dtype, m.batches, m.rows, m.columns);

  // Unlike its _FAST variants, this compute type never rounds f32 operands.
  operation_ = own(SX_NVIDIA(cublas_lt, cublasLtMatmulDescDestroy), [](auto* it) {
    SX_CUBLAS(cublasLtMatmulDescCreate, it, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  });
  set(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSA, m.b.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  set(operation_.get(), CUBLASLT_MATMUL_DESC_TRANSB, m.a.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
  if (m.bias) {
    set(operation_.get(), CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
    // The heuristic learns the bias's alignment from its address, which it does not follow.
    set(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER,
        uintptr_t(256 + m.bias->offset * size_of(m.result_dtype)));
  }

  cublasLtMatmulHeuristicResult_t choice{};
  int found = 0;
  const cublasStatus_t status = SX_NVIDIA(cublas_lt, cublasLtMatmulAlgoGetHeuristic)(
      handle_.get(), operation_.get(), b_.get(), a_.get(), addend_.get(), result_.get(),
      make_preference(m).get(), 1, &choice, &found);
  check_cublas(status == CUBLAS_STATUS_SUCCESS && found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : status,
               fmt::format("choosing how to multiply {} of {}[{} {}] by [{} {}]", m.batches,
                           name_of(m.operand_dtype), m.rows, m.depth, m.depth, m.columns));
  algorithm_ = choice.algo;
}

void LibraryProduct::enqueue(std::span<void* const> arguments, void* workspace,
                             CUstream stream) const {
  const Matmul& m = matmul_;
  const auto address = [&](const Matrix& matrix, sx_dtype dtype) -> void* {
    return static_cast<std::byte*>(arguments[matrix.argument]) + matrix.offset * size_of(dtype);
  };
  if (m.bias)
    set(operation_.get(), CUBLASLT_MATMUL_DESC_BIAS_POINTER, address(*m.bias, m.result_dtype));
  const float alpha = 1;
  const float beta = m.addend ? 1 : 0;
  SX_CUBLAS(cublasLtMatmul, handle_.get(), operation_.get(), &alpha, address(m.b, m.operand_dtype),
            b_.get(), address(m.a, m.operand_dtype), a_.get(), &beta,
            address(m.addend.value_or(m.result), m.result_dtype), addend_.get(),
            address(m.result, m.result_dtype), result_.get(), &algorithm_, workspace,
            matmul_workspace_bytes, stream);
}

}  // namespace sx::cuda
