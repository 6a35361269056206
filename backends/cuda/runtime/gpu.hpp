// One GPU, through the driver API: its context, its stream and its memory.
#pragma once

#include <cuda.h>
#include <sexpgpu/abi.h>

#include <memory>

#include "support/nvidia.hpp"

// Calls the driver, and throws if it fails.
#define SX_DRIVER(function, ...) \
  ::sx::cuda::check(SX_NVIDIA(driver, function)(__VA_ARGS__), #function)

namespace sx::cuda {

void check(CUresult result, const char* function);

// A handle of one of NVIDIA's libraries, destroyed with its last owner.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Status, class Handle, class Create>
Owned<Handle> own(Status (*destroy)(Handle), const Create& create) {
  Handle handle = nullptr;
  create(&handle);
  return {handle, destroy};
}

// Device addresses are pointers everywhere but in the driver's calls.
using Memory = std::shared_ptr<std::byte>;
CUdeviceptr on_device(const void* address);

// As in the prelude. Every kernel is given the device's one.
struct Fault {
  const sx_node* node;
  int64_t turn, position;
  double value;
  float is_set;  // as sx_call has it
};

// The GPU's number in a device's name, such as the 1 of cuda:1.
int parse_ordinal(const std::string& target);

// That number, or else the one for the rank.
int choose_ordinal(const sx_device_options& options);

class Gpu {
 public:
  explicit Gpu(int ordinal);

  // Lets this thread call the driver.
  void enter() const;

  // Such as 90 for an H100.
  int architecture() const { return architecture_; }
  CUstream stream() const { return stream_.get(); }

  // The bytes that were free when it was opened.
  int64_t capacity() const { return int64_t(capacity_); }

  void wait() const;
  // For destructors. A failure is sticky, so the next call reports it.
  void wait_quietly() const noexcept;

  Memory allocate(size_t bytes) const;
  static Memory allocate_pinned(size_t bytes);
  static Owned<CUevent> make_event(unsigned flags);

 private:
  int ordinal_;
  int architecture_;
  size_t capacity_ = 0;
  Owned<CUcontext> context_;
  Owned<CUstream> stream_;
};

}  // namespace sx::cuda
