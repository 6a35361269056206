// The processor that code is generated for.
#pragma once

#include <sexpgpu/abi.h>

#include <string>

namespace sx::cpu {

struct Machine {
  std::string triple, processor, features;  // as LLVM names them
  int lanes;                                // floats in a vector register
  int registers;
  bool can_run;                  // on this computer
  bool multiplies_bf16 = false;  // in pairs, with AVX-512
  int threads = 1;
};

// This computer if the target is "", or else "avx512", "avx2" or "neon".
Machine find_machine(const sx_device_options& options);

}  // namespace sx::cpu
