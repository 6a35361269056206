add_library(test-vendor SHARED vendor.c)
target_include_directories(test-vendor PUBLIC ${PROJECT_SOURCE_DIR})

# With plugins/ on the plugin path the pack is on by default, and with plugins/packs/cpu, by name.
add_library(test-pack MODULE loops.cpp)
target_link_libraries(test-pack PRIVATE sexpgpu::sdk test-vendor)
set_target_properties(test-pack PROPERTIES
  PREFIX "" OUTPUT_NAME loops LIBRARY_OUTPUT_DIRECTORY plugins/packs/cpu)

sexpgpu_add_test(packs SOURCES packs_test.cpp USES sexpgpu-test-graphs)
add_dependencies(test-packs test-pack sexpgpu plugins)

add_test(NAME backends-packs COMMAND test-backends --gtest_filter=*Matmul*:*Gradients*:*Loop*:*RandomGraphs*)
set_tests_properties(backends-packs PROPERTIES ENVIRONMENT
  "SEXPGPU_PLUGIN_PATH=${CMAKE_CURRENT_BINARY_DIR}/plugins;SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")
