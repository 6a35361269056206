sexpgpu_add_test(manual SOURCES examples_test.cpp page.cpp reference_test.cpp)
add_dependencies(test-manual sexpgpu plugins)
