// A back end's device, with ownership and exceptions. Every failure is an Error.
#pragma once

#include <sexpgpu/abi.h>

#include <functional>
#include <memory>
#include <optional>
#include <sexpgpu/type.hpp>

#include "core/host/backend.hpp"

namespace sx::host {

struct DeviceOptions {
  uint32_t threads = 1;
  bool profile = false;
  std::string target;        // what follows the colon in the device's name
  std::string cache_folder;  // "" keeps no compiled kernels
  uint32_t local_rank = 0;
};

// An sx_kernel_info that outlives the back end's call.
struct Kernel {
  std::vector<const sx_origin*> origins;  // of its nodes that have one, the most telling first
  std::string summary;
  std::string code;
  int64_t calls = 0;
  double flops = 0;
  double bytes = 0;
  double seconds = 0;
};

struct Plan {
  int64_t working_bytes = 0;
  std::vector<Kernel> kernels;
};

// An sx_fault, with what its SX_CHECK node says.
struct Fault {
  std::string message;
  const sx_origin* origin = nullptr;
  Type type;  // of the checked tensor
  int64_t turn = 0;
  int64_t position = 0;
  double value = 0;
};

// How `backend` would run a graph whose first `state_count` inputs are states. Opens no device.
// `working_limit` is as in sx_program.
Plan describe(const Backend& backend, const DeviceOptions& options, const sx_graph& graph,
              size_t state_count, bool with_code = false, int64_t working_limit = 0);

// These must go before their device.
using Buffer = std::unique_ptr<void, std::function<void(void*)>>;
using Executable = std::unique_ptr<sx_executable, std::function<void(sx_executable*)>>;

class Device {
 public:
  Device(const Backend& backend, const DeviceOptions& options);

  Buffer allocate(size_t bytes);
  void upload(const Buffer& buffer, const void* from, size_t bytes);
  void download(void* to, const Buffer& buffer, size_t bytes, size_t offset = 0);

  // The executable keeps its graph alive.
  Executable compile(std::shared_ptr<const sx_graph> graph, size_t state_count = 0,
                     int64_t working_limit = 0);
  // With kernels from `claimer`, if it is not null, rather than from the back end's packs.
  Executable compile_with(std::shared_ptr<Claimer> claimer, std::shared_ptr<const sx_graph> graph,
                          size_t state_count = 0, int64_t working_limit = 0);

  // A Buffer::get() for every input and every output; those of the states are in both.
  void execute(const Executable& executable, const std::vector<void*>& inputs,
               const std::vector<void*>& outputs);

  // Waits for all that was asked so far, and returns the first check that failed.
  std::optional<Fault> synchronize();

  // `post` asks for the f32 in each buffer, as it is after all that was asked so far. `collect`,
  // given the same buffers, waits for the oldest post, and returns the first check that had failed.
  void post(const std::vector<void*>& buffers);
  std::optional<Fault> collect(const std::vector<void*>& buffers, float* values);

  // How many posts may be outstanding: more than one if the device works while the host goes on.
  size_t queue_depth() const { return backend_->post != nullptr ? 2 : 1; }

  // In bytes, where the device knows it.
  std::optional<int64_t> capacity();

  Plan profile(const Executable& executable);

 private:
  const sx_backend* backend_;
  std::function<std::shared_ptr<Claimer>(const sx_graph&)> make_claimer_;
  std::unique_ptr<sx_device, void (*)(sx_device*)> device_;
};

}  // namespace sx::host
