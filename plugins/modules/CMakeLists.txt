include(${PROJECT_SOURCE_DIR}/stdlib/embed.cmake)

foreach(name nn optim)
  sexpgpu_add_plugin(sexpgpu/${name} SOURCES module.cpp)
  sexpgpu_embed(plugin-sexpgpu-${name} ${name}.sx)
  target_compile_definitions(plugin-sexpgpu-${name} PRIVATE
    MODULE_NAME="sexpgpu/${name}" MODULE_SOURCE="stdlib/${name}.sx.inc")
endforeach()
