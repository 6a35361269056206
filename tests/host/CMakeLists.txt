sexpgpu_add_test(host
  SOURCES host_test.cpp modules_test.cpp
  USES sexpgpu-host sexpgpu-ir)
add_dependencies(test-host sexpgpu plugins)

function(add_fixture folder name source)
  add_library(fixture-${name} MODULE ${source})
  target_link_libraries(fixture-${name} PRIVATE sexpgpu::sdk)
  target_compile_options(fixture-${name} PRIVATE -O0)
  set_target_properties(fixture-${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(test-host fixture-${name})
endfunction()

foreach(name good newer major older failing no_entry crashing exiting dependent greedy hollow)
  add_fixture(plugins ${name} fixture.c)
  string(TOUPPER ${name} behaviour)
  target_compile_definitions(fixture-${name} PRIVATE ${behaviour} NAME="${name}")
endforeach()
add_fixture(plugins faulty faulty.cpp)
add_fixture(plugins/foreign functions functions.c)
target_link_libraries(fixture-functions PRIVATE m)

# The loader is not told where this lies.
add_library(fixture-dependency SHARED functions.c)
target_link_libraries(fixture-dependency PRIVATE m)
target_link_libraries(fixture-dependent PRIVATE -Wl,--no-as-needed fixture-dependency)
set_target_properties(fixture-dependent PROPERTIES SKIP_BUILD_RPATH ON)

# These find it through $ORIGIN.
add_fixture(vendor vendor vendor.c)
add_fixture(vendor linked fixture.c)
target_compile_definitions(fixture-linked PRIVATE NAME="linked")
target_link_libraries(fixture-vendor PRIVATE fixture-dependency)
target_link_libraries(fixture-linked PRIVATE -Wl,--no-as-needed fixture-dependency)
set_target_properties(fixture-vendor fixture-linked PROPERTIES
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..")
