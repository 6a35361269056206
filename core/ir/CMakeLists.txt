sexpgpu_add_library(sexpgpu-ir SOURCES
  builder.cpp canonical.cpp derivatives.cpp differentiate.cpp liveness.cpp precision.cpp
  print.cpp shape_rules.cpp simplify.cpp storage.cpp verify.cpp)
