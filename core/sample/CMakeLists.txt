sexpgpu_add_library(sexpgpu-sample
  SOURCES cache.cpp choose.cpp predictor.cpp slicer.cpp
  USES sexpgpu-weights)
