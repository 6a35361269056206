// The rewrites that fit the common plan to a GPU, in the order that they run.
#pragma once

#include "backends/cuda/plan/job.hpp"

namespace sx::cuda {

// Pads the rows of the temporaries that products use, such as logits over 50,257 ids, so that
// cuBLASLt and wide accesses can use them in place.
void align_rows(Jobs& jobs, Buffers& buffers);

// Hands each product to cuBLASLt, with its bias and addend. Sweeps before and after do the rest.
Jobs split_products(const Jobs& jobs, Buffers& buffers);

// Shares out many updates of a small table among several tables, which are then summed.
Jobs split_scatters(const Jobs& jobs, Buffers& buffers);

// Delays sweeps until they are needed, and then launches equal ones together: the updates of all
// parameters of one size, say. Such a job has the buffers of each in turn.
struct Batch {
  Job job;
  int copies = 1;
};
std::vector<Batch> batch_sweeps(const Jobs& jobs, const Buffers& buffers, int64_t arena_bytes);

}  // namespace sx::cuda
