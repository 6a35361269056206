find_library(EDIT_LIBRARY edit REQUIRED)

sexpgpu_add_library(sexpgpu-repl
  SOURCES calculator.cpp manual.cpp model.cpp prompt.cpp session.cpp tensor_text.cpp
  USES sexpgpu-weights ${EDIT_LIBRARY})
