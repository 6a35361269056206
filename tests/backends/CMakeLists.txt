sexpgpu_add_library(sexpgpu-test-graphs
  SOURCES case.cpp random_graph.cpp runner.cpp
  USES sexpgpu-host sexpgpu-ir)
add_dependencies(sexpgpu-test-graphs plugin-devices-interp)

# Compares cpu, or the device that SEXPGPU_TEST_DEVICE names, with interp.
sexpgpu_add_test(backends
  SOURCES attention_test.cpp interp_test.cpp loop_test.cpp matmul_test.cpp pointwise_test.cpp random_test.cpp
          reduction_test.cpp state_test.cpp suite.cpp view_test.cpp
  USES sexpgpu-test-graphs)
add_dependencies(test-backends plugin-devices-cpu)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_test(NAME backends-avx2 COMMAND test-backends)
  set_tests_properties(backends-avx2 PROPERTIES
    ENVIRONMENT "SEXPGPU_TEST_DEVICE=cpu:avx2;SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache")
endif()

find_program(LLC NAMES llc-19 llc-20 llc-21 llc REQUIRED)
add_test(NAME backends-neon COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compile-neon
  $<TARGET_FILE:sexpgpu> ${LLC} ${PROJECT_SOURCE_DIR}/examples/minimal.sx)
