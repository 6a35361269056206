find_package(nlohmann_json REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-train
  SOURCES clock.cpp digest.cpp manifest.cpp progress.cpp run.cpp run_folder.cpp runner.cpp
          signals.cpp sinks.cpp trainer.cpp weights.cpp
  USES sexpgpu-data sexpgpu-experiment sexpgpu-file sexpgpu-safetensors
       nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
target_compile_definitions(sexpgpu-train PUBLIC SEXPGPU_VERSION="${PROJECT_VERSION}")
