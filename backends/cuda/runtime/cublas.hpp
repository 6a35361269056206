// Matrix products through cuBLASLt.
#pragma once

#include <cublasLt.h>

#include <span>

#include "backends/cuda/plan/matmul.hpp"
#include "backends/cuda/runtime/gpu.hpp"

namespace sx::cuda {

Owned<cublasLtHandle_t> open_cublas();

// The algorithm is the heuristic's first choice, never one found by timing, so that runs repeat.
class LibraryProduct {
 public:
  LibraryProduct(Owned<cublasLtHandle_t> handle, const Matmul& matmul);

  void enqueue(std::span<void* const> arguments, void* workspace, CUstream stream) const;

 private:
  Owned<cublasLtHandle_t> handle_;
  Matmul matmul_;
  Owned<cublasLtMatmulDesc_t> operation_;
  Owned<cublasLtMatrixLayout_t> a_, b_, addend_, result_;
  cublasLtMatmulAlgo_t algorithm_;
};

}  // namespace sx::cuda
