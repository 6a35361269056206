find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

sexpgpu_add_test(data
  SOURCES encodings_test.cpp formats_test.cpp order_test.cpp position_test.cpp run_test.cpp
          tokenizer_test.cpp
  USES sexpgpu-data ZLIB::ZLIB PkgConfig::zstd)
add_dependencies(test-data sexpgpu plugins)
