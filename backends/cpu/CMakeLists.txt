# llvm-config is enough for the C API, and needs none of the packages that LLVM's CMake files do.
find_program(LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config REQUIRED)
foreach(part IN ITEMS includedir libfiles)
  execute_process(COMMAND ${LLVM_CONFIG} --link-shared --${part} OUTPUT_VARIABLE llvm_${part}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
# The link to it belongs to the development package, so a .deb would not depend on the library.
file(REAL_PATH ${llvm_libfiles} llvm_library)

sexpgpu_add_plugin(devices/cpu
  SOURCES executable.cpp jit.cpp machine.cpp memory.cpp plugin.cpp program.cpp workers.cpp
          codegen/attention.cpp codegen/blocks.cpp codegen/function.cpp codegen/layouts.cpp
          codegen/math.cpp codegen/matrix.cpp codegen/operands.cpp codegen/operations.cpp
          codegen/ordered.cpp codegen/pack.cpp codegen/product.cpp codegen/scope.cpp
          codegen/sweep.cpp codegen/value.cpp
  USES sexpgpu-backend-common sexpgpu-resources Threads::Threads ${llvm_library})
target_include_directories(plugin-devices-cpu SYSTEM PRIVATE ${llvm_includedir})
