// A compiled program, and the loop that launches its kernels.
#pragma once

#include "backends/cpu/codegen/writer.hpp"
#include "backends/cpu/jit.hpp"
#include "backends/cpu/program.hpp"

namespace sx::cpu {

// The plan's arena, then each thread's scratch.
inline int64_t working_bytes(const Program& program, int64_t threads) {
  return program.plan.arena_bytes + threads * program.scratch_bytes;
}

class Executable {
 public:
  Executable(Program program, Jit& jit, Workers& workers, bool is_timed);

  const Program& program() const { return program_; }
  const std::vector<double>& seconds() const { return seconds_; }  // of each step, if timed

  // Stops at a check that fails, and describes it in `fault`.
  void run(void* const* inputs, void* const* outputs, std::byte* working_memory, sx_fault& fault);

 private:
  struct Launch {
    KernelFunction* function = nullptr;
    int64_t tasks = 0;
    std::vector<void*> arguments;
    int report = -1;  // the argument that holds a check's
  };

  void bind(void* const* inputs, void* const* outputs, std::byte* arena);
  void launch(const Launch& launch, std::byte* scratch);
  void run_collectives(size_t first_step);  // after a fault, for the ranks that wait on them

  Program program_;
  Workers& workers_;
  std::vector<Launch> launches_;  // for each step
  std::vector<void*> bound_;      // the address of each buffer
  std::vector<double> seconds_;
};

}  // namespace sx::cpu
