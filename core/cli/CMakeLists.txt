find_package(CLI11 REQUIRED)

sexpgpu_add_library(sexpgpu-cli
  SOURCES arguments.cpp commands.cpp environment.cpp kernel_report.cpp
  USES sexpgpu-train CLI11::CLI11)
# Parsing a few words takes no time either way, and CLI11 takes long to optimise.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(sexpgpu main.cpp)
target_link_libraries(sexpgpu PRIVATE sexpgpu-cli)
