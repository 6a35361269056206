// Turns a group into a kernel.
#pragma once

#include "backends/common/fuse.hpp"
#include "backends/common/kernel.hpp"

namespace sx::backend {

struct Translation {
  Kernel kernel;                   // a sweep's block is not yet chosen
  std::vector<ValueId> arguments;  // whose buffers it reads and writes
};

Translation translate(const Flow& flow, const Fusion& fusion, int group);

// From argument 0 to argument 1.
Kernel copy_kernel(const Type& type);

// Combines the rows of argument 0, which blocks left there, into argument 1.
Kernel combine_kernel(sx_op op, const Type& result, int64_t parts);

}  // namespace sx::backend
