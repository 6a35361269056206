// NVIDIA's libraries, found and opened at run time so that nothing links them.
#pragma once

#include <filesystem>
#include <stdexcept>

namespace sx::support::nvidia {

enum class Library { driver, nvrtc, cublas_lt, cudnn, nccl };

// A library that is not on this machine. The message says where it was sought and how to get it.
struct Missing : std::runtime_error {
  using runtime_error::runtime_error;
};

// Each of these opens the library, once and for good, after those that it opens by name itself.
// The first of these places that has it wins:
//   1. the folders in SEXPGPU_CUDA_PATH, separated by colons
//   2. the system's loader
//   3. the toolkit, under CUDA_HOME or /usr/local/cuda
//   4. NVIDIA's wheels, in the Python environments on PATH
std::filesystem::path path_of(Library library);
void* symbol(Library library, const char* name);

}  // namespace sx::support::nvidia

// Calls through a pointer that is looked up on first use: SX_NVIDIA(driver, cuInit)(0). The name is
// quoted only after the headers' macros have turned cuMemAlloc into cuMemAlloc_v2.
#define SX_NVIDIA(library, function) SX_NVIDIA_EXPANDED(library, function)
#define SX_NVIDIA_EXPANDED(library, function)                                               \
  ([] {                                                                                     \
    static auto* const pointer = reinterpret_cast<decltype(&(function))>(                   \
        ::sx::support::nvidia::symbol(::sx::support::nvidia::Library::library, #function)); \
    return pointer;                                                                         \
  }())
