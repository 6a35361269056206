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

  // One for each turn of a parallel loop that may run at the same time.
  int64_t private_arenas(int64_t threads) const;

  // The plan's arena, then each thread's scratch, then the private arenas.
  int64_t working_bytes(int64_t threads) const;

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
