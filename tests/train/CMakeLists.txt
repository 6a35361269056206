sexpgpu_add_test(train SOURCES train_test.cpp USES sexpgpu-train)
add_dependencies(test-train plugin-devices-interp plugin-sinks-csv plugin-sinks-jsonl
  plugin-sinks-tensorboard)
