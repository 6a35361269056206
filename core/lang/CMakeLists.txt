include(${PROJECT_SOURCE_DIR}/stdlib/embed.cmake)

sexpgpu_add_library(sexpgpu-lang
  SOURCES
    source.cpp diagnostic.cpp value.cpp expect.cpp habits.cpp heap.cpp reader.cpp function.cpp trace.cpp
    interpreter.cpp modules.cpp overrides.cpp sizes.cpp operands.cpp special_forms.cpp list_builtins.cpp
    arithmetic_builtins.cpp tensor_builtins.cpp transform_builtins.cpp training_builtins.cpp
    natives.cpp plugin_builtins.cpp trees.cpp
  USES sexpgpu-base sexpgpu-ir sexpgpu-host)
sexpgpu_embed_module(sexpgpu-lang prelude)
