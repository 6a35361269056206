// A step together with its own kernel: the form in which a plan is rewritten for the GPU.
#pragma once

#include "backends/common/plan.hpp"
#include "backends/cuda/plan/matmul.hpp"

namespace sx::cuda {

struct Job {
  backend::Step step;
  backend::Kernel kernel;        // of a launch
  std::optional<Matmul> matmul;  // if cuBLASLt runs it
};

using Jobs = std::vector<Job>;
using Buffers = std::vector<backend::Buffer>;

backend::BufferId add_temporary(Buffers& buffers, int64_t bytes);

// The stores that have an index, and every buffer that a job may change.
std::vector<backend::Store*> stores_of(backend::Kernel& kernel);
std::vector<backend::BufferId> written_by(const Job& job);

// Chooses a changed sweep's block again, unless another kernel combines the parts that it leaves.
void refit_block(backend::Kernel& kernel);

}  // namespace sx::cuda
