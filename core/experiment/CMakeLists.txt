find_package(nlohmann_json REQUIRED)

sexpgpu_add_library(sexpgpu-experiment
  SOURCES
    groups.cpp
    records.cpp run_file.cpp parameters.cpp forward.cpp traced.cpp link.cpp experiment.cpp
    loaders.cpp summary.cpp report.cpp report_json.cpp drawing.cpp
  USES sexpgpu-lang sexpgpu-data nlohmann_json::nlohmann_json)
# It writes a page once, and the JSON library takes long to optimise.
set_source_files_properties(report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
