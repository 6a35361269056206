sexpgpu_add_library(sexpgpu-weights
  SOURCES checksum.cpp export.cpp states.cpp stored_weights.cpp
  USES sexpgpu-experiment sexpgpu-file sexpgpu-safetensors)
