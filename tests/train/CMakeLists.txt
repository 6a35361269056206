sexpgpu_add_test(train SOURCES progress_test.cpp USES sexpgpu-train)
