sexpgpu_add_library(sexpgpu-base SOURCES suggest.cpp)
