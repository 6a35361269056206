find_package(Boost REQUIRED COMPONENTS context)

# One library stands in for all of NVIDIA's. SEXPGPU_CUDA_PATH finds it under their file names, but
# its soname is its own, so that no real library is given it.
set(emulator_folder ${CMAKE_CURRENT_BINARY_DIR}/emulated)
add_library(cuda-emulator SHARED
  emulator/cublas.cpp emulator/driver.cpp emulator/memory.cpp emulator/nvrtc.cpp emulator/threads.cpp)
target_include_directories(cuda-emulator PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(cuda-emulator PRIVATE sexpgpu-cuda-headers Boost::context)
target_link_options(cuda-emulator PRIVATE LINKER:--no-as-needed)  # kernels call libm
target_compile_definitions(cuda-emulator PRIVATE
  HOST_COMPILER="${CMAKE_CXX_COMPILER}" EMULATOR_LIBRARY="$<TARGET_FILE:cuda-emulator>"
  DEVICE_HEADER="${CMAKE_CURRENT_SOURCE_DIR}/emulator/device.inc")
file(MAKE_DIRECTORY ${emulator_folder})
foreach(name IN ITEMS libcuda.so.1 libnvrtc.so.13 libcublasLt.so.13 libcudnn.so.9)
  file(CREATE_LINK ../libcuda-emulator.so ${emulator_folder}/${name} SYMBOLIC)
endforeach()
set(emulated SEXPGPU_CUDA_PATH=${emulator_folder} SEXPGPU_CACHE=${PROJECT_BINARY_DIR}/kernel-cache)

add_test(NAME backends-cuda COMMAND test-backends --gtest_filter=Device/*)
set_tests_properties(backends-cuda PROPERTIES
  ENVIRONMENT "${emulated};SEXPGPU_TEST_DEVICE=cuda;SEXPGPU_RANDOM_GRAPHS=40")

sexpgpu_add_test(cuda SOURCES device_test.cpp run_test.cpp USES sexpgpu-test-graphs sexpgpu-cuda-headers)
add_dependencies(test-cuda cuda-emulator sexpgpu plugins)
set_tests_properties(cuda PROPERTIES ENVIRONMENT "${emulated}")

sexpgpu_add_test(nvrtc SOURCES nvrtc_test.cpp USES sexpgpu-cuda-compiler sexpgpu-experiment)
add_dependencies(test-nvrtc plugins)

if(TARGET sexpgpu-cudnn)
  target_sources(cuda-emulator PRIVATE emulator/cudnn.cpp)
  target_include_directories(cuda-emulator SYSTEM PRIVATE ${CUDNN_INCLUDE_FOLDER})
  target_sources(test-cuda PRIVATE cudnn_test.cpp)
endif()

# clang-tidy seeks its settings beside the unity unit.
configure_file(emulator/.clang-tidy CMakeFiles/cuda-emulator.dir/.clang-tidy COPYONLY)
