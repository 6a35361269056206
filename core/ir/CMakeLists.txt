sexpgpu_add_library(sexpgpu-ir SOURCES
  affine.cpp builder.cpp canonical.cpp contraction.cpp
  dependents.cpp derivatives.cpp differentiate.cpp liveness.cpp pieces.cpp
  precision.cpp print.cpp recurrence.cpp shape_rules.cpp simplify.cpp storage.cpp turn_sums.cpp
  vectorize.cpp verify.cpp)
