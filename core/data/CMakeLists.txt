sexpgpu_add_library(sexpgpu-data
  SOURCES check.cpp columns.cpp combine.cpp convert.cpp describe.cpp epochs.cpp fit.cpp glob.cpp
          landmarks.cpp loader.cpp not_finite.cpp open.cpp pairs.cpp read_ahead.cpp reader.cpp
          shuffle.cpp source.cpp stream.cpp table.cpp text.cpp tokenizer.cpp watch.cpp windows.cpp
  USES sexpgpu-glob sexpgpu-host Threads::Threads)
# At -O2, GCC gives vectors to no loop whose length is unknown.
set_source_files_properties(convert.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
