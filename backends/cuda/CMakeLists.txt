# What needs no GPU is a library, so that tests can compile its kernels for any architecture.
sexpgpu_add_library(sexpgpu-cuda-compiler
  SOURCES program.cpp runtime/nvrtc.cpp
          codegen/blocks.cpp codegen/lanes.cpp codegen/operations.cpp codegen/ordered.cpp
          codegen/scope.cpp codegen/sweep.cpp codegen/writer.cpp
          plan/align_rows.cpp plan/batch_sweeps.cpp plan/excerpt.cpp plan/job.cpp
          plan/split_products.cpp plan/split_scatters.cpp
  USES sexpgpu-backend-common sexpgpu-cuda-headers Threads::Threads)

sexpgpu_add_plugin(devices/cuda
  SOURCES plugin.cpp runtime/cublas.cpp runtime/executable.cpp runtime/gpu.cpp runtime/transfers.cpp
  USES sexpgpu-cuda-compiler)
