sexpgpu_add_library(sexpgpu-report
  SOURCES chart.cpp drawing.cpp explanation.cpp explanation_json.cpp kernels.cpp
  USES sexpgpu-experiment)
# It writes a page once, and the JSON library takes long to optimise.
set_source_files_properties(explanation_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
