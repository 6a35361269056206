find_package(CLI11 REQUIRED)

sexpgpu_add_library(sexpgpu-cli
  SOURCES command_line.cpp common_flags.cpp environment.cpp
  USES sexpgpu-resources sexpgpu-train CLI11::CLI11)
# Parsing a few words takes no time either way, and CLI11 takes long to optimise.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

# Commands register themselves, so a library would leave them out of the link.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
add_executable(sexpgpu main.cpp ${commands})
target_link_libraries(sexpgpu PRIVATE sexpgpu-bundle sexpgpu-cli sexpgpu-inspect sexpgpu-repl
                                      sexpgpu-report sexpgpu-sample)
