option(SEXPGPU_CPU "Build the cpu device, which needs LLVM" ON)

add_subdirectory(common)
if(SEXPGPU_CPU)
  add_subdirectory(cpu)
else()
  add_custom_target(plugin-devices-cpu)  # that test-backends depends on
endif()
add_subdirectory(interp)
if(TARGET sexpgpu-cuda-headers)
  add_subdirectory(cuda)
endif()
