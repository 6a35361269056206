find_package(nlohmann_json REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-train
  SOURCES checkpoint.cpp checksum.cpp clock.cpp culprit.cpp digest.cpp evaluator.cpp fingerprint.cpp
          followers.cpp identity.cpp keeper.cpp manifest.cpp memory.cpp metrics_log.cpp progress.cpp
          run.cpp run_folder.cpp runner.cpp signals.cpp sinks.cpp stored_weights.cpp trainer.cpp
          weights.cpp
  USES sexpgpu-data sexpgpu-experiment sexpgpu-file sexpgpu-metrics-line sexpgpu-safetensors
       nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
target_compile_definitions(sexpgpu-train PUBLIC SEXPGPU_VERSION="${PROJECT_VERSION}")
