// How a sweep is cut into blocks, and how a block's threads share its elements.
#pragma once

#include "backends/common/kernel.hpp"

namespace sx::cuda {

backend::Block choose_block(const backend::Kernel& kernel);

// Threads stand in `height` rows of `width`. Neighbours take neighbouring vectors of `lanes`
// columns, so a warp's accesses coalesce.
struct Team {
  int lanes;
  int64_t vectors;  // in one of the block's rows
  int64_t width, height;
  int64_t threads;  // whole warps

  // If not, a thread has one vector of each row, which stays in registers from pass to pass.
  bool loops_along_rows() const { return vectors > width; }
};

Team team_for(const backend::Kernel& kernel);

}  // namespace sx::cuda
