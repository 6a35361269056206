sexpgpu_add_library(sexpgpu-runs
  SOURCES checkpoint.cpp fingerprint.cpp identity.cpp manifest.cpp metrics_log.cpp run_folder.cpp
          sinks.cpp
  USES sexpgpu-metrics-line sexpgpu-weights)
target_compile_definitions(sexpgpu-runs PUBLIC SEXPGPU_VERSION="${PROJECT_VERSION}")
