sexpgpu_add_test(sample
  SOURCES predictor_test.cpp sample_test.cpp weights_test.cpp
  USES sexpgpu-sample sexpgpu-test-graphs)
add_dependencies(test-sample sexpgpu plugins)
