include(${PROJECT_SOURCE_DIR}/sdk/cmake/PluginLibrary.cmake)

# A static library whose headers are included by their path from the project's root.
function(sexpgpu_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC sexpgpu::sdk fmt::fmt ${arg_USES})
endfunction()

# The plugin found as `path`, such as devices/cpu; its target is plugin-devices-cpu.
function(sexpgpu_add_plugin path)
  sexpgpu_plugin_library(${path} "${SEXPGPU_PLUGIN_FOLDER}" ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  add_dependencies(plugins ${target})
endfunction()
add_custom_target(plugins)

# A GoogleTest program, built as bin/test-<name> so that it finds the plugins as sexpgpu does.
function(sexpgpu_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_executable(test-${name} ${arg_SOURCES})
  target_include_directories(test-${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_definitions(test-${name} PRIVATE
    SEXPGPU_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}" SEXPGPU_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
  # Tests spend their time in the code under test, so optimising them only slows the build.
  target_compile_options(test-${name} PRIVATE -O0)
  target_link_libraries(test-${name} PRIVATE sexpgpu::sdk GTest::gmock_main ${arg_USES})
  add_test(NAME ${name} COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES
    TIMEOUT 600 ENVIRONMENT SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)
endfunction()
