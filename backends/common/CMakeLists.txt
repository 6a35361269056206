find_library(XXHASH_LIBRARY xxhash REQUIRED)

sexpgpu_add_library(sexpgpu-backend-common
  SOURCES arena.cpp cache.cpp claim.cpp describe.cpp elements.cpp expr.cpp flow.cpp fuse.cpp
          lower.cpp plan.cpp products.cpp recompute.cpp reductions.cpp roots.cpp translate.cpp
          turns.cpp
  USES sexpgpu-file ${XXHASH_LIBRARY})
