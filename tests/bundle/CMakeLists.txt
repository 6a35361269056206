sexpgpu_add_test(bundle SOURCES bundle_test.cpp)
add_dependencies(test-bundle sexpgpu plugins test-pack)
