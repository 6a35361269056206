// A program as a device runs it: kernels, in order, over buffers at known places.
#pragma once

#include "backends/common/claim.hpp"
#include "backends/common/target.hpp"

namespace sx::backend {

using BufferId = int;

struct Buffer {
  enum class Place { input, output, constant, arena };
  Place place;
  int64_t bytes;
  int64_t at = 0;           // its number among the inputs or outputs, or its offset in bytes
  bool is_private = false;  // to a turn of a parallel loop: each thread has an arena of those
};

struct Step {
  enum class Kind { launch, call, loop_start, loop_end };
  Kind kind;
  // A kernel's arguments; for a loop, its i64 turn and then all that must last through it.
  std::vector<BufferId> buffers;
  int kernel = 0;
  std::vector<const sx_node*> nodes;   // that the kernel computes
  int64_t turns = 0;                   // of a loop
  size_t start = 0;                    // of a loop_end: the position of its loop_start
  std::shared_ptr<const Claim> claim;  // of a call: `run` it on the addresses of the buffers
  bool is_parallel = false;  // of a loop_start: its turns may run at once, on one thread each
};

struct Plan {
  std::vector<Kernel> kernels;  // no two equal
  std::vector<Step> steps;
  std::vector<Buffer> buffers;
  std::vector<std::byte> constants;
  int64_t arena_bytes = 0, private_bytes = 0;
};

Plan make_plan(const sx_program& program, const Target& target);

}  // namespace sx::backend
