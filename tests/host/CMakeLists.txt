sexpgpu_add_test(host SOURCES host_test.cpp USES sexpgpu-host sexpgpu-ir)
add_dependencies(test-host plugin-devices-interp)

foreach(name good newer older failing no_entry)
  string(TOUPPER ${name} behaviour)
  add_library(fixture-${name} MODULE fixture.c)
  target_link_libraries(fixture-${name} PRIVATE sexpgpu::sdk)
  target_compile_definitions(fixture-${name} PRIVATE ${behaviour})
  set_target_properties(fixture-${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY plugins)
  add_dependencies(test-host fixture-${name})
endforeach()
