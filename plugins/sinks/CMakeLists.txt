sexpgpu_add_plugin(sinks/jsonl SOURCES jsonl.cpp replacement.cpp USES sexpgpu-file sexpgpu-metrics-line)
