sexpgpu_add_test(sdk SOURCES layout.c sdk_test.cpp)
set_source_files_properties(layout.c PROPERTIES COMPILE_OPTIONS "-std=c11;-pedantic-errors")

add_test(NAME installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed ${PROJECT_BINARY_DIR})
set_tests_properties(installed PROPERTIES ENVIRONMENT SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)

# Never built: it only tells editors and clang-tidy how the examples are compiled.
file(GLOB examples ${PROJECT_SOURCE_DIR}/examples/plugins/*/*.cpp)
add_library(example-plugins OBJECT EXCLUDE_FROM_ALL ${examples})
set_target_properties(example-plugins PROPERTIES UNITY_BUILD OFF)
target_link_libraries(example-plugins PRIVATE sexpgpu::sdk)
