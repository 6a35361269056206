sexpgpu_add_library(sexpgpu-sinks SOURCES replacement.cpp USES sexpgpu-file sexpgpu-metrics-line)

foreach(name IN ITEMS csv jsonl tensorboard)
  sexpgpu_add_plugin(sinks/${name} SOURCES ${name}.cpp USES sexpgpu-sinks)
endforeach()
