include(${PROJECT_SOURCE_DIR}/stdlib/embed.cmake)

foreach(name nn optim)
  sexpgpu_add_plugin(sexpgpu/${name} SOURCES module.cpp)
  sexpgpu_embed_module(plugin-sexpgpu-${name} ${name})
  target_compile_definitions(plugin-sexpgpu-${name} PRIVATE
    MODULE_NAME="sexpgpu/${name}" MODULE_SOURCE="stdlib/${name}.inc")
endforeach()
