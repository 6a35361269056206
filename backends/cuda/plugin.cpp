// The `cuda` device.
#include <sexpgpu/backend.hpp>
#include <sexpgpu/plugin.hpp>

#include "backends/cuda/runtime/executable.hpp"
#include "backends/cuda/runtime/transfers.hpp"

namespace sx::cuda {
namespace {

sx_fault to_abi(const Fault& fault) {
  return {sizeof(sx_fault), fault.node, fault.turn, fault.position, fault.value};
}

class Device {
 public:
  using Executable = cuda::Executable;

  static void describe(const sx_device_options& options, const sx_program& program,
                       const sx_plan_visitor& visitor) {
    parse_ordinal(options.target);
    make_program(program).describe({}, visitor);
  }

  explicit Device(const sx_device_options& options)
      : settings_{options.cache_folder, options.threads, options.profile != 0},
        gpu_(choose_ordinal(options)),
        transfers_(gpu_),
        fault_(gpu_.allocate(sizeof(Fault))) {
    const Fault none{};
    transfers_.upload(fault_.get(), &none, sizeof none);
  }

  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() { gpu_.wait_quietly(); }

  int64_t capacity() const { return gpu_.capacity(); }

  void* allocate(size_t bytes) {
    gpu_.enter();
    const Memory memory = gpu_.allocate(bytes);
    buffers_[memory.get()] = memory;
    return memory.get();
  }

  void release(void* buffer) {
    gpu_.wait_quietly();
    buffers_.erase(buffer);
  }

  void upload(void* buffer, const void* from, size_t bytes) {
    gpu_.enter();
    transfers_.upload(buffer, from, bytes);
  }

  void download(void* to, const void* buffer, size_t bytes) {
    gpu_.enter();
    transfers_.download(to, buffer, bytes);
  }

  std::unique_ptr<Executable> compile(const sx_program& source) {
    gpu_.enter();
    Program program = make_program(source);
    reserve(program.working_bytes());
    return std::make_unique<Executable>(std::move(program), source, gpu_, settings_);
  }

  void execute(Executable& executable, void* const* inputs, void* const* outputs) {
    gpu_.enter();
    reserve(executable.program().working_bytes());
    const sx_graph& graph = executable.graph();
    executable.run({{inputs, inputs + graph.input_count},
                    {outputs, outputs + graph.output_count},
                    working_memory_.get(),
                    fault_.get()});
  }

  void synchronize(sx_fault& fault) {
    Fault found{};
    download(&found, fault_.get(), sizeof found);
    fault = to_abi(found);
  }

  void post(std::span<void* const> buffers) {
    gpu_.enter();
    transfers_.post(fault_.get(), buffers);
  }

  void collect(float* values, sx_fault& fault) {
    gpu_.enter();
    fault = to_abi(transfers_.collect(values));
  }

  static void profile(const Executable& executable, const sx_plan_visitor& visitor) {
    executable.program().describe(executable.seconds(), visitor);
  }

 private:
  // Executables take turns, so they share the working memory. Two may not fit, so the old goes
  // first.
  void reserve(int64_t bytes) {
    if (bytes <= working_bytes_) return;
    gpu_.wait();
    working_memory_.reset();
    working_bytes_ = 0;
    working_memory_ = gpu_.allocate(bytes);
    working_bytes_ = bytes;
  }

  Settings settings_;
  Gpu gpu_;
  Transfers transfers_;
  Memory fault_;
  std::map<void*, Memory> buffers_;
  Memory working_memory_;
  int64_t working_bytes_ = 0;
};

}  // namespace
}  // namespace sx::cuda

const sx_plugin* sexpgpu_plugin(const sx_host*, const sx_error* error) {
  return sx::offer(
      error, [](sx::Plugin& plugin) { plugin.add(sx::make_backend<sx::cuda::Device>("cuda")); });
}
