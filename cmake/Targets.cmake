# A static library whose headers are included by their path from the project's root.
function(sexpgpu_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  add_library(${name} STATIC ${arg_SOURCES})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PUBLIC sexpgpu::sdk fmt::fmt ${arg_USES})
endfunction()

# The plugin found as `path`, such as devices/cpu; its target is plugin-devices-cpu.
function(sexpgpu_add_plugin path)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
  string(REPLACE "/" "-" target plugin-${path})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  add_library(${target} MODULE ${arg_SOURCES})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE sexpgpu::sdk ${arg_USES})
  target_link_options(${target} PRIVATE
    LINKER:--no-undefined LINKER:--version-script=${PROJECT_SOURCE_DIR}/sdk/exports.map)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${SEXPGPU_PLUGIN_FOLDER}/${folder})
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
