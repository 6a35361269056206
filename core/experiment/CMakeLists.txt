find_package(nlohmann_json REQUIRED)

sexpgpu_add_library(sexpgpu-experiment
  SOURCES
    drawing.cpp experiment.cpp forward.cpp groups.cpp hugging_face.cpp language_model.cpp link.cpp
    loaders.cpp parameters.cpp records.cpp report.cpp report_json.cpp run_file.cpp sharing.cpp
    summary.cpp traced.cpp
  USES sexpgpu-lang sexpgpu-data sexpgpu-ranks nlohmann_json::nlohmann_json)
# It writes a page once, and the JSON library takes long to optimise.
set_source_files_properties(report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)
