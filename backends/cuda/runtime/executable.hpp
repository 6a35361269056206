// A compiled program. Its first run launches kernel by kernel, which warms up the libraries; later
// runs on the same buffers are one captured graph.
#pragma once

#include <filesystem>

#include "backends/cuda/program.hpp"
#include "backends/cuda/runtime/cublas.hpp"

namespace sx::cuda {

struct Settings {
  std::filesystem::path cache_folder;
  size_t threads;  // that compile
  bool is_timed;
};

struct Bindings {
  std::vector<void*> inputs, outputs;
  std::byte* working_memory;
  std::byte* fault;
  auto operator<=>(const Bindings&) const = default;
};

class Executable {
 public:
  Executable(Program program, const sx_program& source, const Gpu& gpu, const Settings& settings);
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable() { gpu_.wait_quietly(); }

  const Program& program() const { return program_; }
  const sx_graph& graph() const { return graph_; }
  const std::vector<double>& seconds() const { return seconds_; }  // of each step, if timed

  void run(const Bindings& bindings);

 private:
  using Routine = std::variant<CUfunction, LibraryProduct>;

  void load_routines(const Settings& settings);
  void load_constants();
  std::vector<void*> addresses(const Bindings& bindings) const;
  void enqueue(const Bindings& bindings,
               const std::function<void(size_t step)>& after_each = {}) const;
  void enqueue_step(const backend::Step& step, std::span<void* const> arguments, int64_t turn,
                    const Bindings& bindings) const;
  Owned<CUgraphExec> capture(const Bindings& bindings) const;
  void run_timed(const Bindings& bindings);

  Program program_;
  const sx_graph& graph_;
  const Gpu& gpu_;
  std::vector<Owned<CUmodule>> modules_;
  std::vector<Routine> routines_;  // for each of the plan's kernels
  Memory constants_;               // the plan's, then the number of every turn of a loop
  int64_t turns_offset_ = 0;
  bool fits_graph_;
  std::map<Bindings, Owned<CUgraphExec>> graphs_;  // null after only one run
  std::vector<double> seconds_;
};

}  // namespace sx::cuda
