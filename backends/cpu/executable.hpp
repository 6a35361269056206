// A compiled program, and the loop that launches its kernels.
#pragma once

#include "backends/cpu/codegen/writer.hpp"
#include "backends/cpu/jit.hpp"
#include "backends/cpu/program.hpp"

namespace sx::cpu {

class Executable {
 public:
  Executable(Program program, Jit& jit, Workers& workers, bool is_timed);

  const Program& program() const { return program_; }
  std::vector<double> seconds() const;  // of each step, over all threads that ran it; if timed

  // Stops at a check that fails, and describes it in `fault`.
  void run(void* const* inputs, void* const* outputs, std::byte* working_memory, sx_fault& fault);

 private:
  struct Launch {
    KernelFunction* function = nullptr;
    int64_t tasks = 0;
    std::vector<void*> arguments;
    int report = -1;      // the argument that holds a check's
    size_t loop_end = 0;  // of a loop's start
    double seconds = 0;
  };

  struct Failure {
    size_t step;
    sx_fault fault;
  };

  // Which scratch and private arena a turn of a parallel loop has to itself; none where all the
  // workers share each kernel.
  using Slot = std::optional<int64_t>;

  void bind(void* const* inputs, void* const* outputs, std::byte* arena);
  std::byte* scratch(int64_t slot) const;
  std::optional<Failure> run_steps(size_t begin, size_t end, Slot slot);
  std::optional<Failure> run_turn(size_t start, int64_t turn, Slot slot);
  std::optional<Failure> run_loop(size_t start, Slot slot);
  void launch(const Launch& launch, Slot slot);
  void run_collectives(size_t first_step);  // after a fault, for the ranks that wait on them

  Program program_;
  Workers& workers_;
  bool is_timed_;
  // For each step. With parallel loops, each slot has a list, bound to its private buffers.
  std::vector<std::vector<Launch>> launches_;
  std::vector<void*> bound_;  // the address of each buffer, as if none were private
  std::byte* arena_ = nullptr;
};

}  // namespace sx::cpu
