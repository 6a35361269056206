// Compiles CUDA C to machine code, through NVRTC. It needs no GPU.
#pragma once

#include <filesystem>

#include "backends/cuda/program.hpp"

namespace sx::cuda {

// A few kernels share each translation unit, since starting the compiler costs as much as one does.
struct Unit {
  std::string code;
  std::vector<size_t> entries;  // of the program
};
std::vector<Unit> make_units(const Program& program);

struct Compiled {
  std::string cubin;
  std::string log;  // with each kernel's registers and spills
};
Compiled compile(const std::string& code, int architecture);

// A cubin for each unit, from the cache where it can be.
std::vector<std::string> compile_all(const std::vector<Unit>& units, int architecture,
                                     const std::filesystem::path& cache_folder, size_t threads);

}  // namespace sx::cuda
