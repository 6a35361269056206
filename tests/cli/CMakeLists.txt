sexpgpu_add_test(cli
  SOURCES copying_test.cpp eval_test.cpp examples_test.cpp input_test.cpp invariance_test.cpp
          limits_test.cpp mistakes_test.cpp output_test.cpp results_test.cpp resume_test.cpp
          run_test.cpp
  USES sexpgpu-cli)
add_dependencies(test-cli sexpgpu plugins)

add_library(fixture-queued MODULE queued_device.cpp)
target_link_libraries(fixture-queued PRIVATE sexpgpu::sdk ${CMAKE_DL_LIBS})
target_compile_options(fixture-queued PRIVATE -O0)
target_compile_definitions(fixture-queued PRIVATE CPU_PLUGIN="$<TARGET_FILE:plugin-devices-cpu>")
set_target_properties(fixture-queued PROPERTIES
  PREFIX "" OUTPUT_NAME queued LIBRARY_OUTPUT_DIRECTORY plugins/devices)
add_dependencies(test-cli fixture-queued)

set_tests_properties(cli PROPERTIES COST 100)  # the longest, so it starts first
