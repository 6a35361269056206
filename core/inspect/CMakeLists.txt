sexpgpu_add_library(sexpgpu-inspect
  SOURCES listing.cpp module_checks.cpp plugin_checks.cpp
  USES sexpgpu-conformance sexpgpu-repl)
