find_library(EDIT_LIBRARY edit REQUIRED)

sexpgpu_add_library(sexpgpu-repl
  SOURCES calculator.cpp manual.cpp prompt.cpp session.cpp tensor_text.cpp
  USES sexpgpu-lang ${EDIT_LIBRARY})
