find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

sexpgpu_add_plugin(tokenizers/bytes SOURCES bytes.cpp)
sexpgpu_add_plugin(tokenizers/gpt2
  SOURCES gpt2.cpp merges.cpp vocabulary.cpp words.cpp
  USES sexpgpu-file nlohmann_json::nlohmann_json PkgConfig::pcre2)
