sexpgpu_add_library(sexpgpu-data
  SOURCES combine.cpp convert.cpp describe.cpp file.cpp glob.cpp loader.cpp reader.cpp shuffle.cpp
          source.cpp tokenizer.cpp windows.cpp
  USES sexpgpu-host)
