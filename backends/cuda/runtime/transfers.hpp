// Copies between the host and a GPU. They go through pinned memory, so uploads and posts do not
// wait.
#pragma once

#include <array>
#include <span>

#include "backends/cuda/runtime/gpu.hpp"

namespace sx::cuda {

class Transfers {
 public:
  explicit Transfers(const Gpu& gpu);

  void upload(void* buffer, const void* from, size_t bytes);
  void download(void* to, const void* buffer, size_t bytes);

  // Queues a copy of the fault and of an f32 from each buffer. `collect` waits for the oldest.
  void post(const void* fault, std::span<void* const> buffers);
  Fault collect(float* values);

 private:
  // Of each pair, the host uses one while the GPU uses the other.
  struct Pinned {
    Memory memory;
    size_t bytes = 0;
    Owned<CUevent> is_done = Gpu::make_event(CU_EVENT_DISABLE_TIMING);
  };

  const Gpu& gpu_;
  std::array<Pinned, 2> uploads_, posts_;
  size_t filled_ = 0;  // of uploads_[0]
  size_t posted_ = 0, collected_ = 0;
};

}  // namespace sx::cuda
