add_executable(ceiling EXCLUDE_FROM_ALL yardstick/ceiling.cpp)
target_compile_options(ceiling PRIVATE -march=native -ffp-contract=fast)
target_link_libraries(ceiling PRIVATE Threads::Threads)
