sexpgpu_add_test(sample
  SOURCES predictor_test.cpp sample_test.cpp
  USES sexpgpu-train sexpgpu-test-graphs)
add_dependencies(test-sample sexpgpu plugins)
