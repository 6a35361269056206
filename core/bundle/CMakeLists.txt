find_package(nlohmann_json REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-bundle
  SOURCES bundle.cpp contents.cpp destination.cpp inputs.cpp launcher.cpp libraries.cpp
          manifest.cpp shell.cpp
  USES sexpgpu-experiment sexpgpu-data sexpgpu-file sexpgpu-nvidia nlohmann_json::nlohmann_json
       ${XXHASH_LIBRARY})
