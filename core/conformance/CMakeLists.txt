set(checks aligned attention loop matmul pointwise random reduction state view)
list(TRANSFORM checks REPLACE "(.+)" "checks/\\1.cpp")

sexpgpu_add_library(sexpgpu-conformance
  SOURCES case.cpp random_graph.cpp runner.cpp suite.cpp ${checks}
  USES sexpgpu-host sexpgpu-ir)
# They only describe graphs, so optimising them would just slow the build.
set_source_files_properties(random_graph.cpp ${checks} PROPERTIES COMPILE_OPTIONS -O0)
