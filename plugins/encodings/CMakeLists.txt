find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)

sexpgpu_add_library(sexpgpu-json-lines
  SOURCES json_lines.cpp lines.cpp USES sexpgpu-file simdjson::simdjson)

sexpgpu_add_plugin(encodings/jsonl SOURCES jsonl.cpp USES sexpgpu-json-lines)
sexpgpu_add_plugin(encodings/jsonl.gz
  SOURCES jsonl_gz.cpp gzip.cpp USES sexpgpu-json-lines ZLIB::ZLIB)
sexpgpu_add_plugin(encodings/safetensors
  SOURCES safetensors.cpp USES sexpgpu-file sexpgpu-safetensors)
sexpgpu_add_plugin(encodings/text SOURCES text.cpp USES sexpgpu-file)
