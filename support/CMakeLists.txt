find_package(nlohmann_json REQUIRED)

sexpgpu_add_library(sexpgpu-file SOURCES file.cpp)
sexpgpu_add_library(sexpgpu-safetensors SOURCES safetensors.cpp USES nlohmann_json::nlohmann_json)
