sexpgpu_add_library(sexpgpu-weights
  SOURCES checksum.cpp export.cpp states.cpp stored_weights.cpp
  USES sexpgpu-experiment sexpgpu-file sexpgpu-safetensors)
# At -O2, GCC gives vectors to no loop whose length is unknown.
set_source_files_properties(stored_weights.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
