// The reference back end: what every other is compared with, and the least that one must do.
#include <cstring>
#include <sexpgpu/backend.hpp>
#include <sexpgpu/plugin.hpp>

#include "backends/interp/interpreter.hpp"
#include "support/resources.hpp"

namespace sx::interp {
namespace {

void refuse_target(const sx_device_options& options) {
  if (*options.target != '\0') throw std::invalid_argument("interp takes nothing after a colon");
}

class Device {
 public:
  struct Executable {
    const sx_graph& graph;
    uint32_t state_count;
    Timings timings;
  };

  static void describe(const sx_device_options& options, const sx_program& program,
                       const sx_plan_visitor& visitor) {
    refuse_target(options);
    report_plan(*program.graph, {}, visitor);
  }

  explicit Device(const sx_device_options& options) : profiles_(options.profile != 0) {
    refuse_target(options);
  }

  static int64_t capacity() { return support::usable_memory(); }
  static void* allocate(size_t bytes) { return operator new(bytes); }
  static void release(void* buffer) { operator delete(buffer); }
  static void upload(void* buffer, const void* from, size_t bytes) {
    std::memcpy(buffer, from, bytes);
  }
  static void download(void* to, const void* buffer, size_t bytes) {
    std::memcpy(to, buffer, bytes);
  }

  static std::unique_ptr<Executable> compile(const sx_program& program) {
    return std::make_unique<Executable>(Executable{*program.graph, program.state_count});
  }

  void execute(Executable& executable, void* const* inputs, void* const* outputs) {
    const sx_graph& graph = executable.graph;
    Tensors arguments;
    for (Id id = 0; id < graph.input_count; ++id) {
      arguments.push_back(make_tensor(load_elements(type_at(graph, id), inputs[id])));
    }
    Interpreter interpreter(fault_, profiles_ ? &executable.timings : nullptr);
    const Tensors results = interpreter.run(graph, std::move(arguments));
    const size_t first_written = fault_.node == nullptr ? 0 : executable.state_count;
    for (size_t i = first_written; i < results.size(); ++i) {
      store_elements(type_at(graph, graph.outputs[i]).dtype, *results[i], outputs[i]);
    }
  }

  void synchronize(sx_fault& fault) const { fault = fault_; }

  static void profile(const Executable& executable, const sx_plan_visitor& visitor) {
    report_plan(executable.graph, executable.timings, visitor);
  }

 private:
  bool profiles_;
  sx_fault fault_{.size = sizeof(sx_fault)};
};

}  // namespace
}  // namespace sx::interp

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_backend<sx::interp::Device>("interp"));
  });
}
