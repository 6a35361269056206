sexpgpu_add_test(sdk SOURCES layout.c sdk_test.cpp)
set_source_files_properties(layout.c PROPERTIES COMPILE_OPTIONS "-std=c11;-pedantic-errors")
