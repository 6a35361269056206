sexpgpu_add_test(support SOURCES support_test.cpp USES sexpgpu-file sexpgpu-safetensors)
