sexpgpu_add_library(sexpgpu-train
  SOURCES checkpoint.cpp clock.cpp culprit.cpp evaluator.cpp fingerprint.cpp followers.cpp
          identity.cpp keeper.cpp manifest.cpp memory.cpp metrics_log.cpp progress.cpp run.cpp
          run_folder.cpp runner.cpp signals.cpp sinks.cpp trainer.cpp
  USES sexpgpu-metrics-line sexpgpu-resources sexpgpu-weights)
target_compile_definitions(sexpgpu-train PUBLIC SEXPGPU_VERSION="${PROJECT_VERSION}")
