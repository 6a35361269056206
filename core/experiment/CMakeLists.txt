sexpgpu_add_library(sexpgpu-experiment
  SOURCES experiment.cpp forward.cpp groups.cpp hugging_face.cpp language_model.cpp link.cpp
          loaders.cpp masked_means.cpp model_settings.cpp parameters.cpp run_file.cpp settings.cpp
          sharing.cpp summary.cpp traced.cpp
  USES sexpgpu-lang sexpgpu-data sexpgpu-ranks)
