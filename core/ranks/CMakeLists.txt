sexpgpu_add_library(sexpgpu-ranks
  SOURCES group.cpp launcher.cpp placement.cpp sum_kernels.cpp sums.cpp
  USES sexpgpu-host sexpgpu-ir sexpgpu-resources)
