sexpgpu_add_library(sexpgpu-bundle
  SOURCES bundle.cpp contents.cpp destination.cpp inputs.cpp launcher.cpp libraries.cpp
          manifest.cpp shell.cpp
  USES sexpgpu-weights sexpgpu-data sexpgpu-file sexpgpu-nvidia)
