// Finds the loops whose turns can run side by side.
#pragma once

#include <sexpgpu/graph.hpp>

namespace sx::backend {

// Whether the turns only add to what they carry, as microbatches do to gradients, and do nothing
// of more work than `most`, in elements of a plain sweep.
bool has_small_independent_turns(const sx_node& loop, int64_t most);

}  // namespace sx::backend
