# Outside the `fuzz` preset nothing here is built, but editors and clang-tidy learn how it would be.
sexpgpu_add_library(sexpgpu-fuzz SOURCES fuzzer.cpp mutate.cpp records.cpp USES sexpgpu-data sexpgpu-file)
target_compile_definitions(sexpgpu-fuzz PUBLIC SEXPGPU_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PLUGINS")
  add_executable(fuzz-${name} ${name}.cpp)
  target_link_libraries(fuzz-${name} PRIVATE sexpgpu-fuzz ${arg_USES})
  target_link_options(fuzz-${name} PRIVATE -fsanitize=fuzzer)
  foreach(plugin IN LISTS arg_PLUGINS)
    add_dependencies(fuzz-${name} plugin-${plugin})
  endforeach()
endfunction()

add_fuzzer(checkpoint USES sexpgpu-runs PLUGINS devices-interp encodings-idx encodings-text
           tokenizers-bytes)
add_fuzzer(idx PLUGINS encodings-idx)
add_fuzzer(language USES sexpgpu-lang PLUGINS sexpgpu-nn sexpgpu-optim)
add_fuzzer(manifest USES sexpgpu-bundle sexpgpu-runs)
add_fuzzer(npy PLUGINS encodings-npy)
add_fuzzer(safetensors USES sexpgpu-weights PLUGINS encodings-safetensors)
add_fuzzer(shards PLUGINS encodings-llmc encodings-u16 encodings-u32)
