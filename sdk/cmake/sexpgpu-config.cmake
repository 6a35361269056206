# find_package(sexpgpu) gives:
#
#   sexpgpu::sdk        The headers
#   sexpgpu::sexpgpu    The executable
#   sexpgpu_QUICKSTART  The path of examples/minimal.sx
#   sexpgpu_add_plugin(path SOURCES file... [USES library...] [EXPERIMENT file.sx])
#
# The last builds plugins/<path>.so, with a test that runs the conformance suite on it, and another
# that trains the experiment with it.
include("${CMAKE_CURRENT_LIST_DIR}/PluginLibrary.cmake")

get_filename_component(sexpgpu_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(sexpgpu_QUICKSTART "${sexpgpu_PREFIX}/share/sexpgpu/examples/minimal.sx")

if(NOT TARGET sexpgpu::sdk)
  add_library(sexpgpu::sdk INTERFACE IMPORTED)
  target_include_directories(sexpgpu::sdk INTERFACE "${sexpgpu_PREFIX}/include")
  target_compile_features(sexpgpu::sdk INTERFACE c_std_11 cxx_std_20)
  add_executable(sexpgpu::sexpgpu IMPORTED)
  set_target_properties(sexpgpu::sexpgpu PROPERTIES IMPORTED_LOCATION "${sexpgpu_PREFIX}/bin/sexpgpu")
endif()
enable_testing()

function(sexpgpu_add_plugin path)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPERIMENT" "SOURCES;USES")
  set(root "${PROJECT_BINARY_DIR}/plugins")
  sexpgpu_plugin_library(${path} "${root}" SOURCES ${arg_SOURCES} USES ${arg_USES})
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    target_compile_options(${target} PRIVATE -O2)  # CMake's default would leave kernels slow
  endif()

  add_test(NAME ${target}-conforms COMMAND sexpgpu::sexpgpu plugins test ${path} --plugin-path "${root}")
  if(arg_EXPERIMENT)
    cmake_path(ABSOLUTE_PATH arg_EXPERIMENT)
    set(choice --plugin ${path})
    if(path MATCHES "^devices/(.+)")
      set(choice --device ${CMAKE_MATCH_1})
    endif()
    add_test(NAME ${target}-trains
      COMMAND sexpgpu::sexpgpu run "${arg_EXPERIMENT}" --plugin-path "${root}" ${choice} --out none)
  endif()
endfunction()
