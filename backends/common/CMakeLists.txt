find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-backend-common
  SOURCES arena.cpp cache.cpp claim.cpp describe.cpp elements.cpp expr.cpp flow.cpp fuse.cpp plan.cpp
          recompute.cpp roots.cpp translate.cpp
  USES ${XXHASH_LIBRARY})
