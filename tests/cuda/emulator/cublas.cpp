// A stand-in for cuBLASLt, written from its header. It also refuses what would only be slow.
#pragma GCC visibility push(default)
#include <cublasLt.h>
#pragma GCC visibility pop

#include <bit>
#include <cstring>
#include <numeric>
#include <sexpgpu/numeric.hpp>
#include <vector>

#include "tests/cuda/emulator/memory.hpp"
#include "tests/cuda/emulator/stream.hpp"

using namespace sx::emulator;

namespace {

// Column-major.
struct Layout {
  cudaDataType type;
  int64_t rows, columns, leading;
  int32_t batches = 1;
  int64_t batch_stride = 0;

  int64_t element_bytes() const { return type == CUDA_R_16BF ? 2 : 4; }
  int64_t bytes() const {
    return ((batches - 1) * batch_stride + (columns - 1) * leading + rows) * element_bytes();
  }
  int64_t position(int64_t batch, int64_t row, int64_t column) const {
    return batch * batch_stride + column * leading + row;
  }
  float read(const void* buffer, int64_t at) const {
    return type == CUDA_R_16BF ? sx::from_bf16(static_cast<const uint16_t*>(buffer)[at])
                               : static_cast<const float*>(buffer)[at];
  }
  void write(void* buffer, int64_t at, float value) const {
    if (type == CUDA_R_16BF) static_cast<uint16_t*>(buffer)[at] = sx::to_bf16(value);
    if (type == CUDA_R_32F) static_cast<float*>(buffer)[at] = value;
  }
};

struct Operation {
  int32_t transposes_a = CUBLAS_OP_N, transposes_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;
};

// An algorithm is the preference that it was chosen under.
struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignment_a = 256, alignment_b = 256, alignment_c = 256, alignment_d = 256;
  uint32_t alignment_bias = 256;  // that of the operation's pointer at the time
};

Layout& of(cublasLtMatrixLayout_t it) { return *reinterpret_cast<Layout*>(it); }
Operation& of(cublasLtMatmulDesc_t it) { return *reinterpret_cast<Operation*>(it); }
Preference& of(cublasLtMatmulPreference_t it) { return *reinterpret_cast<Preference*>(it); }

template <class Handle, class Object>
cublasStatus_t create(Handle* handle, const Object& object) {
  *handle = reinterpret_cast<Handle>(new Object(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Handle>
cublasStatus_t destroy(Handle handle) {
  delete &of(handle);
  return CUBLAS_STATUS_SUCCESS;
}

template <class Field>
cublasStatus_t set(Field& field, const void* value, size_t bytes) {
  if (bytes != sizeof(Field)) return CUBLAS_STATUS_INVALID_VALUE;
  field = *static_cast<const Field*>(value);
  return CUBLAS_STATUS_SUCCESS;
}

std::string refusal = "an emulated error";

template <class Action>
cublasStatus_t attempt(const Action& action) {
  try {
    action();
    return CUBLAS_STATUS_SUCCESS;
  } catch (const Violation& violation) {
    refusal = violation.what();
    return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

struct Problem {
  Operation operation;
  Layout a, b, c, d;

  int64_t depth() const { return operation.transposes_a == CUBLAS_OP_T ? a.rows : a.columns; }

  void validate() const {
    const auto has_shape = [&](const Layout& it, int32_t transposes, int64_t rows,
                               int64_t columns) {
      if (transposes == CUBLAS_OP_T) std::swap(rows, columns);
      return it.rows == rows && it.columns == columns && it.leading >= rows &&
             it.batches == d.batches;
    };
    require(has_shape(a, operation.transposes_a, d.rows, depth()) &&
                has_shape(b, operation.transposes_b, depth(), d.columns) &&
                has_shape(c, CUBLAS_OP_N, d.rows, d.columns) && d.leading >= d.rows,
            "the shapes do not agree");
    require(d.batches <= 65'535, "not every kernel takes so large a batch");
    require(a.type == b.type && c.type == d.type && (a.type == CUDA_R_16BF || d.type == CUDA_R_32F),
            "there is no product of these types");
    require(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT ||
                operation.epilogue == CUBLASLT_EPILOGUE_BIAS,
            "this epilogue is not emulated");
  }

  // `count` lines of depth() elements.
  std::vector<float> lines(const Layout& it, const void* buffer, int64_t batch, int64_t count,
                           bool are_columns) const {
    std::vector<float> all;
    for (int64_t line = 0; line < count; ++line) {
      for (int64_t k = 0; k < depth(); ++k)
        all.push_back(it.read(
            buffer, are_columns ? it.position(batch, k, line) : it.position(batch, line, k)));
    }
    return all;
  }

  void run(float alpha, const void* in_a, const void* in_b, float beta, const void* in_c,
           void* out) const {
    const int64_t count = depth();
    for (int64_t batch = 0; batch < d.batches; ++batch) {
      const auto left = lines(a, in_a, batch, d.rows, operation.transposes_a == CUBLAS_OP_T);
      const auto right = lines(b, in_b, batch, d.columns, operation.transposes_b == CUBLAS_OP_N);
      for (int64_t j = 0; j < d.columns; ++j) {
        for (int64_t i = 0; i < d.rows; ++i) {
          const float* row = &left[i * count];
          float sum = alpha * std::inner_product(row, row + count, &right[j * count], 0.0F);
          if (beta != 0) sum += beta * c.read(in_c, c.position(batch, i, j));
          if (operation.epilogue == CUBLASLT_EPILOGUE_BIAS) sum += d.read(operation.bias, i);
          d.write(out, d.position(batch, i, j), sum);
        }
      }
    }
  }
};

void require_matrix(const Layout& it, const void* address, uint32_t alignment) {
  require_allocated(address, it.bytes());
  const auto steps = uintptr_t((it.leading | it.batch_stride) * it.element_bytes());
  require(alignment >= 16 && (reinterpret_cast<uintptr_t>(address) | steps) % alignment == 0,
          "a matrix is not aligned as promised, or to 16 bytes");
}

bool overlap(const void* x, int64_t x_bytes, const void* y, int64_t y_bytes) {
  return x < static_cast<const char*>(y) + y_bytes && y < static_cast<const char*>(x) + x_bytes;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t) { return refusal.c_str(); }

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  *handle = reinterpret_cast<cublasLtHandle_t>(&refusal);
  return CUBLAS_STATUS_SUCCESS;
}
cublasStatus_t cublasLtDestroy(cublasLtHandle_t) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t leading) {
  return create(layout, Layout{type, int64_t(rows), int64_t(columns), leading});
}
cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t it) { return destroy(it); }

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t it,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, size_t bytes) {
  switch (name) {
    case CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT: return set(of(it).batches, value, bytes);
    case CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: return set(of(it).batch_stride, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* it, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
  if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;
  return create(it, Operation{});
}
cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t it) { return destroy(it); }

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t it,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  switch (name) {
    case CUBLASLT_MATMUL_DESC_TRANSA: return set(of(it).transposes_a, value, bytes);
    case CUBLASLT_MATMUL_DESC_TRANSB: return set(of(it).transposes_b, value, bytes);
    case CUBLASLT_MATMUL_DESC_EPILOGUE: return set(of(it).epilogue, value, bytes);
    case CUBLASLT_MATMUL_DESC_BIAS_POINTER: return set(of(it).bias, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* it) {
  return create(it, Preference{});
}
cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t it) {
  return destroy(it);
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t it,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, size_t bytes) {
  switch (name) {
    case CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES: return set(of(it).workspace_bytes, value, bytes);
    case CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK:
      return set(of(it).reduction_schemes, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES: return set(of(it).alignment_a, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES: return set(of(it).alignment_b, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES: return set(of(it).alignment_c, value, bytes);
    case CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES: return set(of(it).alignment_d, value, bytes);
    default: return CUBLAS_STATUS_NOT_SUPPORTED;
  }
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int,
                                              cublasLtMatmulHeuristicResult_t results[],
                                              int* count) {
  return attempt([&] {
    Problem{of(operation), of(a), of(b), of(c), of(d)}.validate();
    require(of(preference).reduction_schemes == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE,
            "partial sums might be rounded");
    Preference promised = of(preference);
    promised.alignment_bias = 1U << std::countr_zero(uintptr_t(of(operation).bias) | 256);
    std::memcpy(&results[0].algo, &promised, sizeof promised);
    *count = 1;
  });
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* in_a, cublasLtMatrixLayout_t a, const void* in_b,
                              cublasLtMatrixLayout_t b, const void* beta, const void* in_c,
                              cublasLtMatrixLayout_t c, void* out, cublasLtMatrixLayout_t d,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_bytes, cudaStream_t stream) {
  return attempt([&] {
    const Problem problem{of(operation), of(a), of(b), of(c), of(d)};
    const auto& promised = *reinterpret_cast<const Preference*>(algorithm);
    problem.validate();
    require_matrix(problem.a, in_a, promised.alignment_a);
    require_matrix(problem.b, in_b, promised.alignment_b);
    require_matrix(problem.c, in_c, promised.alignment_c);
    require_matrix(problem.d, out, promised.alignment_d);
    if (problem.operation.epilogue == CUBLASLT_EPILOGUE_BIAS) {
      require_matrix({problem.d.type, problem.d.rows, 1, 0}, problem.operation.bias,
                     promised.alignment_bias);
    }
    require_allocated(workspace, workspace_bytes);
    require(workspace_bytes >= promised.workspace_bytes &&
                reinterpret_cast<uintptr_t>(workspace) % 256 == 0,
            "the workspace is small or misaligned");
    const auto is_overwritten = [&](const void* in, const Layout& it) {
      return overlap(in, it.bytes(), out, problem.d.bytes());
    };
    require(!is_overwritten(in_a, problem.a) && !is_overwritten(in_b, problem.b) &&
                (!is_overwritten(in_c, problem.c) ||
                 (in_c == out && problem.c.leading == problem.d.leading)),
            "the result overlaps an operand");
    enqueue(stream, [=, alpha = *static_cast<const float*>(alpha),
                     beta = *static_cast<const float*>(beta)] {
      std::memset(workspace, -1, std::min<size_t>(workspace_bytes, 4096));
      problem.run(alpha, in_a, in_b, beta, in_c, out);
    });
  });
}
