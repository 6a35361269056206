sexpgpu_add_test(cli SOURCES eval_test.cpp mistakes_test.cpp run_test.cpp USES sexpgpu-cli)
add_dependencies(test-cli sexpgpu plugins)
