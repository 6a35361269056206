// A program planned for the CPU, with the LLVM IR of its kernels.
#pragma once

#include "backends/common/plan.hpp"
#include "backends/cpu/codegen/function.hpp"
#include "backends/cpu/machine.hpp"

namespace sx::cpu {

struct Program {
  Program(backend::Plan planned, const Machine& machine);

  // A kernel's IR, followed by that of the functions that it calls.
  std::string code(size_t kernel) const;

  // Each thread's private buffers, then its scratch.
  int64_t thread_bytes() const { return plan.private_bytes + scratch_bytes; }

  struct Entry {
    std::string name;
    int64_t tasks;
  };

  backend::Plan plan;
  std::vector<Entry> entries;  // for each of the plan's kernels
  Modules modules;
  int64_t scratch_bytes = 0;  // for each thread
};

Program make_program(const sx_program& program, const Machine& machine);

}  // namespace sx::cpu
