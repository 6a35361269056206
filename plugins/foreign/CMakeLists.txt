find_package(PkgConfig REQUIRED)
pkg_check_modules(ffi REQUIRED IMPORTED_TARGET libffi)
include(${PROJECT_SOURCE_DIR}/stdlib/embed.cmake)

sexpgpu_add_plugin(sexpgpu/foreign
  SOURCES declare.cpp kernel.cpp plugin.cpp
  USES PkgConfig::ffi fmt::fmt ${CMAKE_DL_LIBS})
sexpgpu_embed_module(plugin-sexpgpu-foreign foreign)
