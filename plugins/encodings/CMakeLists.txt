find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

sexpgpu_add_library(sexpgpu-input SOURCES buffer.cpp input.cpp USES sexpgpu-file)
sexpgpu_add_library(sexpgpu-gzip SOURCES gzip.cpp USES sexpgpu-input ZLIB::ZLIB)
sexpgpu_add_library(sexpgpu-json-lines SOURCES json_faults.cpp json_lines.cpp
  USES sexpgpu-input nlohmann_json::nlohmann_json simdjson::simdjson)
sexpgpu_add_library(sexpgpu-token-files SOURCES token_files.cpp USES sexpgpu-file)

sexpgpu_add_plugin(encodings/idx SOURCES idx.cpp USES sexpgpu-gzip)
sexpgpu_add_plugin(encodings/jsonl SOURCES jsonl.cpp USES sexpgpu-json-lines)
sexpgpu_add_plugin(encodings/jsonl.gz SOURCES jsonl_gz.cpp USES sexpgpu-json-lines sexpgpu-gzip)
sexpgpu_add_plugin(encodings/jsonl.zst
  SOURCES jsonl_zst.cpp zstd.cpp USES sexpgpu-json-lines PkgConfig::zstd)
sexpgpu_add_plugin(encodings/llmc SOURCES llmc.cpp USES sexpgpu-token-files)
sexpgpu_add_plugin(encodings/npy SOURCES npy.cpp USES sexpgpu-file)
sexpgpu_add_plugin(encodings/safetensors
  SOURCES safetensors.cpp USES sexpgpu-file sexpgpu-safetensors)
sexpgpu_add_plugin(encodings/text SOURCES text.cpp USES sexpgpu-file)
sexpgpu_add_plugin(encodings/u8 SOURCES u8.cpp USES sexpgpu-token-files)
sexpgpu_add_plugin(encodings/u16 SOURCES u16.cpp USES sexpgpu-token-files)
sexpgpu_add_plugin(encodings/u32 SOURCES u32.cpp USES sexpgpu-token-files)
