include(${PROJECT_SOURCE_DIR}/stdlib/embed.cmake)

sexpgpu_add_library(sexpgpu-lang
  SOURCES diagnostic.cpp expect.cpp function.cpp habits.cpp heap.cpp interpreter.cpp modules.cpp
          natives.cpp operands.cpp operator_call.cpp overrides.cpp reader.cpp sizes.cpp source.cpp
          trace.cpp trees.cpp value.cpp
          special_forms.cpp arithmetic_builtins.cpp list_builtins.cpp plugin_builtins.cpp
          tensor_builtins.cpp text_builtins.cpp training_builtins.cpp transform_builtins.cpp
  USES sexpgpu-base sexpgpu-ir sexpgpu-host)
sexpgpu_embed_module(sexpgpu-lang prelude)
