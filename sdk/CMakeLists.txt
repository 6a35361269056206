add_library(sexpgpu-sdk INTERFACE)
add_library(sexpgpu::sdk ALIAS sexpgpu-sdk)
target_include_directories(sexpgpu-sdk INTERFACE include)
