# Builds the plugin found as `path`, such as devices/cpu, under `root`, and installs it. Sets `target`
# to its target, such as plugin-devices-cpu.
function(sexpgpu_plugin_library path root)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;USES")
  string(REPLACE "/" "-" target plugin-${path})
  cmake_path(GET path FILENAME name)
  cmake_path(GET path PARENT_PATH folder)
  add_library(${target} MODULE ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE sexpgpu::sdk ${arg_USES})
  target_link_options(${target} PRIVATE
    LINKER:--no-undefined "LINKER:--version-script=${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map")
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY "$<1:${root}/${folder}>")
  # install(TARGETS) would pad the run path with empty entries, which mean the working directory.
  install(FILES $<TARGET_FILE:${target}> DESTINATION lib/sexpgpu/${folder})
  set(target ${target} PARENT_SCOPE)
endfunction()
