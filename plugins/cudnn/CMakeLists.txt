if(NOT TARGET sexpgpu-cuda-headers)
  return()
endif()
find_path(CUDNN_INCLUDE_FOLDER cudnn_graph.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CUDNN_INCLUDE_FOLDER)
  message(WARNING "Skipping the cuDNN kernel pack: cuDNN 9's headers were not found. "
                  "Install them, or pass -DCUDNN_INCLUDE_FOLDER=FOLDER.")
  return()
endif()

sexpgpu_add_library(sexpgpu-cudnn
  SOURCES attention.cpp convolution.cpp descriptor.cpp graph.cpp masks.cpp plan.cpp
  USES sexpgpu-cuda-headers)
target_include_directories(sexpgpu-cudnn SYSTEM PUBLIC ${CUDNN_INCLUDE_FOLDER})

sexpgpu_add_plugin(packs/cuda/cudnn SOURCES plugin.cpp USES sexpgpu-cudnn)
