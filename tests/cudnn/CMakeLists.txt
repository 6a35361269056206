if(NOT TARGET sexpgpu-cudnn)
  add_test(NAME cudnn COMMAND ${CMAKE_COMMAND} -E echo "Skipped: no CUDA toolkit with cuDNN")
  set_tests_properties(cudnn PROPERTIES SKIP_REGULAR_EXPRESSION Skipped)
  return()
endif()

add_library(test-cudnn-driver SHARED driver.c)
set_target_properties(test-cudnn-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default)

sexpgpu_add_test(cudnn SOURCES acceptance_test.cpp USES sexpgpu-cudnn sexpgpu-experiment)
add_dependencies(test-cudnn plugins test-cudnn-driver)
