sexpgpu_add_test(experiment
  SOURCES experiment_test.cpp layers_test.cpp recipe_test.cpp
  USES sexpgpu-report sexpgpu-test-graphs)
add_dependencies(test-experiment plugin-sexpgpu-nn plugin-sexpgpu-optim plugin-devices-cpu)
