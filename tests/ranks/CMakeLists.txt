sexpgpu_add_test(ranks SOURCES ranks_test.cpp USES sexpgpu-resources)
add_library(single-threaded-mpi MODULE single_threaded.cpp)
target_link_libraries(single-threaded-mpi PRIVATE sexpgpu-mpi)
add_dependencies(test-ranks sexpgpu plugins single-threaded-mpi)
# Open MPI leaks, from libraries that it has unloaded and that a suppression so cannot name.
set_tests_properties(ranks PROPERTIES ENVIRONMENT_MODIFICATION LSAN_OPTIONS=set:detect_leaks=0)

if(TARGET plugin-collectives-cuda)
  add_library(nccl-stand-in MODULE nccl.cpp)
  target_include_directories(nccl-stand-in SYSTEM PRIVATE ${NCCL_INCLUDE_FOLDER})
  target_link_libraries(nccl-stand-in PRIVATE cuda-emulator sexpgpu-cuda-headers sexpgpu-mpi)
  set_target_properties(nccl-stand-in PROPERTIES
    OUTPUT_NAME nccl SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(test-ranks PRIVATE HAS_NCCL)
  add_dependencies(test-ranks nccl-stand-in)
endif()
