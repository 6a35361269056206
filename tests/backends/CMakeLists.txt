add_library(sexpgpu-test-graphs INTERFACE)
target_link_libraries(sexpgpu-test-graphs INTERFACE sexpgpu-conformance)
add_dependencies(sexpgpu-test-graphs plugin-devices-interp)

sexpgpu_add_test(backends SOURCES cache_test.cpp conformance_test.cpp interp_test.cpp
  USES sexpgpu-backend-common sexpgpu-test-graphs)
add_dependencies(test-backends plugin-devices-cpu)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME backends-avx2 COMMAND test-backends)
  set_tests_properties(backends-avx2 PROPERTIES
    ENVIRONMENT "SEXPGPU_TEST_DEVICE=cpu:avx2;SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")
endif()

find_program(LLC NAMES llc-19 llc-20 llc-21 llc REQUIRED)
add_test(NAME backends-neon COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-neon
  $<TARGET_FILE:sexpgpu> ${LLC} ${PROJECT_SOURCE_DIR}/examples/minimal.sx)
