sexpgpu_add_library(sexpgpu-train
  SOURCES culprit.cpp evaluator.cpp followers.cpp keeper.cpp memory.cpp progress.cpp run.cpp
          runner.cpp trainer.cpp
  USES sexpgpu-resources sexpgpu-runs)
