sexpgpu_add_library(sexpgpu-data SOURCES describe.cpp USES sexpgpu-host)
