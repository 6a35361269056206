sexpgpu_add_test(lang
  SOURCES convolution_test.cpp evaluate.cpp kernels_test.cpp language_test.cpp
    pytorch_test.cpp sorting_test.cpp tensor_test.cpp
  USES sexpgpu-lang sexpgpu-test-graphs)
add_dependencies(test-lang plugin-sexpgpu-nn plugin-sexpgpu-optim plugin-devices-cpu)
