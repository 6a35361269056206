find_package(nlohmann_json REQUIRED)

sexpgpu_add_library(sexpgpu-file SOURCES file.cpp)
sexpgpu_add_library(sexpgpu-glob SOURCES glob.cpp)
sexpgpu_add_library(sexpgpu-metrics-line SOURCES metrics_line.cpp)
sexpgpu_add_library(sexpgpu-resources SOURCES resources.cpp)
sexpgpu_add_library(sexpgpu-safetensors SOURCES safetensors.cpp USES nlohmann_json::nlohmann_json)
sexpgpu_add_library(sexpgpu-nvidia SOURCES nvidia.cpp USES sexpgpu-glob ${CMAKE_DL_LIBS})

# Only the toolkit's headers are used. Without this target, the plugins that need them are skipped.
find_package(CUDAToolkit 13 QUIET)
if(CUDAToolkit_FOUND)
  add_library(sexpgpu-cuda-headers INTERFACE)
  target_include_directories(sexpgpu-cuda-headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
  target_link_libraries(sexpgpu-cuda-headers INTERFACE sexpgpu-nvidia)
else()
  message(WARNING "Skipping the CUDA plugins: the CUDA 13 toolkit was not found. "
                  "Install it, or pass -DCUDAToolkit_ROOT=FOLDER.")
endif()
