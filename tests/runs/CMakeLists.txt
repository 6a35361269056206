sexpgpu_add_test(runs SOURCES runs_test.cpp USES sexpgpu-runs)
add_dependencies(test-runs plugin-devices-interp plugin-sinks-csv plugin-sinks-jsonl
  plugin-sinks-tensorboard)
