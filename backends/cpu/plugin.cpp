// The `cpu` device.
#include <cstring>
#include <sexpgpu/backend.hpp>
#include <sexpgpu/plugin.hpp>

#include "backends/common/describe.hpp"
#include "backends/cpu/executable.hpp"
#include "backends/cpu/memory.hpp"
#include "support/resources.hpp"

namespace sx::cpu {
namespace {

void report(const Program& program, int64_t threads, const std::vector<double>& seconds,
            const sx_plan_visitor& visitor) {
  std::vector<std::string> code;
  for (size_t i = 0; visitor.wants_code != 0 && i < program.entries.size(); ++i)
    code.push_back(program.code(i));
  visitor.memory(visitor.context, program.working_bytes(threads));
  backend::describe_kernels(program.plan, code, seconds, visitor);
}

class Device {
 public:
  using Executable = cpu::Executable;

  static void describe(const sx_device_options& options, const sx_program& program,
                       const sx_plan_visitor& visitor) {
    report(make_program(program, find_machine(options)), options.threads, {}, visitor);
  }

  explicit Device(const sx_device_options& options)
      : workers_(int(options.threads)),
        machine_(find_machine(options)),
        jit_(machine_, options.cache_folder),
        is_timed_(options.profile != 0) {
    if (!machine_.can_run)
      throw std::runtime_error(std::string("this processor cannot run ") + options.target);
  }

  static int64_t capacity() { return support::usable_memory(); }
  static void* allocate(size_t bytes) { return cpu::allocate(bytes).release(); }
  static void release(void* buffer) { Free()(buffer); }
  static void upload(void* buffer, const void* from, size_t bytes) {
    std::memcpy(buffer, from, bytes);
  }
  static void download(void* to, const void* buffer, size_t bytes) {
    std::memcpy(to, buffer, bytes);
  }

  // Executables take turns, so they share the working memory.
  std::unique_ptr<Executable> compile(const sx_program& program) {
    auto executable =
        std::make_unique<Executable>(make_program(program, machine_), jit_, workers_, is_timed_);
    const int64_t needed = executable->program().working_bytes(workers_.count());
    if (needed > working_bytes_) {
      working_memory_ = cpu::allocate(needed);
      working_bytes_ = needed;
    }
    return executable;
  }

  void execute(Executable& executable, void* const* inputs, void* const* outputs) {
    if (fault_.node == nullptr) executable.run(inputs, outputs, working_memory_.get(), fault_);
  }

  void synchronize(sx_fault& fault) const { fault = fault_; }

  void profile(const Executable& executable, const sx_plan_visitor& visitor) const {
    report(executable.program(), workers_.count(), executable.seconds(), visitor);
  }

 private:
  Workers workers_;
  Machine machine_;
  Jit jit_;
  bool is_timed_;
  Memory working_memory_;
  int64_t working_bytes_ = 0;
  sx_fault fault_{.size = sizeof(sx_fault)};
};

}  // namespace
}  // namespace sx::cpu

const sx_plugin* sexpgpu_plugin(const sx_host*, const sx_error* error) {
  return sx::offer(
      error, [](sx::Plugin& plugin) { plugin.add(sx::make_backend<sx::cpu::Device>("cpu")); });
}
