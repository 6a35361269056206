find_package(nlohmann_json REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-base
  SOURCES clock.cpp digest.cpp signals.cpp suggest.cpp text.cpp
  USES nlohmann_json::nlohmann_json ${XXHASH_LIBRARY})
