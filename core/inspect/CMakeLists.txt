sexpgpu_add_library(sexpgpu-inspect
  SOURCES listing.cpp module_checks.cpp plugin_test.cpp
  USES sexpgpu-conformance sexpgpu-repl)
