find_package(ZLIB REQUIRED)

sexpgpu_add_test(data SOURCES encodings_test.cpp order_test.cpp USES sexpgpu-data ZLIB::ZLIB)
add_dependencies(test-data plugin-encodings-jsonl plugin-encodings-jsonl.gz
  plugin-encodings-safetensors plugin-encodings-text)
