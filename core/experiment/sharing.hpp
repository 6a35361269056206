// What it takes for ranks to share out a step's microbatches, and get one process's result.
#pragma once

#include "core/experiment/traced.hpp"

namespace sx::experiment {

// Throws an Error, with sizes that would do, unless each rank can have as many microbatches.
void expect_even_split(const RunFile& file, int64_t ranks);

// A layer's buffer passes from one microbatch to the next, and so would chain the ranks. Instead
// they pool what each microbatch adds to it, and then every rank makes all the updates in order.
struct SharedTraining {
  // To the metrics and the gradients, then to a table [microbatches ...] for each thing pooled,
  // which is zero but for this microbatch's row.
  Piece terms;
  // From its inputs, then the tables' sums, to the last value of each of `updated_buffers`.
  Piece buffers;
};

SharedTraining share_training(const Traced& traced);

}  // namespace sx::experiment
