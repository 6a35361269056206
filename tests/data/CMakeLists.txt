find_package(PkgConfig REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

sexpgpu_add_test(data
  SOURCES encodings_test.cpp formats_test.cpp order_test.cpp position_test.cpp tokenizer_test.cpp
  USES sexpgpu-data ZLIB::ZLIB PkgConfig::zstd)
foreach(encoding idx jsonl jsonl.gz jsonl.zst llmc npy safetensors text u16 u32)
  add_dependencies(test-data plugin-encodings-${encoding})
endforeach()
add_dependencies(test-data plugin-tokenizers-bytes plugin-tokenizers-gpt2)
