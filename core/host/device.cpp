#include "core/host/device.hpp"

#include "core/host/call.hpp"

namespace sx::host {
namespace {

sx_device_options to_abi(const DeviceOptions& options) {
  return {.size = sizeof(sx_device_options),
          .threads = options.threads,
          .profile = options.profile,
          .target = options.target.c_str(),
          .cache_folder = options.cache_folder.c_str()};
}

sx_program to_program(const sx_graph& graph, size_t state_count) {
  return {sizeof(sx_program), uint32_t(state_count), &graph};
}

Kernel copy_of(const sx_kernel_info& info) {
  Kernel kernel{{}, info.summary, info.code, info.calls, info.flops, info.bytes, info.seconds};
  for (const sx_node* node : std::span(info.nodes, info.node_count)) {
    if (node->origin != nullptr) kernel.origins.push_back(node->origin);
  }
  return kernel;
}

sx_plan_visitor collect_into(Plan& plan, bool with_code) {
  return {.size = sizeof(sx_plan_visitor),
          .wants_code = with_code,
          .context = &plan,
          .memory = [](void* to, int64_t bytes) { static_cast<Plan*>(to)->working_bytes = bytes; },
          .kernel =
              [](void* to, const sx_kernel_info* info) {
                static_cast<Plan*>(to)->kernels.push_back(copy_of(*info));
              }};
}

}  // namespace

Plan describe(const sx_backend& backend, const DeviceOptions& options, const sx_graph& graph,
              size_t state_count, bool with_code) {
  Plan plan;
  const sx_device_options abi_options = to_abi(options);
  const sx_program program = to_program(graph, state_count);
  const sx_plan_visitor visitor = collect_into(plan, with_code);
  call(backend.describe, &abi_options, &program, &visitor);
  return plan;
}

Device::Device(const sx_backend& backend, const DeviceOptions& options)
    : backend_(&backend), device_(nullptr, backend.close) {
  const sx_device_options abi_options = to_abi(options);
  sx_device* device = nullptr;
  call(backend.open, &abi_options, &device);
  device_.reset(device);
}

Buffer Device::allocate(size_t bytes) {
  void* buffer = nullptr;
  call(backend_->allocate, device_.get(), bytes, &buffer);
  return {buffer, std::bind_front(backend_->release, device_.get())};
}

void Device::upload(const Buffer& buffer, const void* from, size_t bytes) {
  call(backend_->upload, device_.get(), buffer.get(), from, bytes);
}

void Device::download(void* to, const Buffer& buffer, size_t bytes) {
  call(backend_->download, device_.get(), to, buffer.get(), bytes);
}

Executable Device::compile(std::shared_ptr<const sx_graph> graph, size_t state_count) {
  const sx_program program = to_program(*graph, state_count);
  sx_executable* executable = nullptr;
  call(backend_->compile, device_.get(), &program, &executable);
  return {executable, [destroy = backend_->destroy, device = device_.get(),
                       kept = std::move(graph)](sx_executable* it) { destroy(device, it); }};
}

void Device::execute(const Executable& executable, const std::vector<void*>& inputs,
                     const std::vector<void*>& outputs) {
  call(backend_->execute, device_.get(), executable.get(), inputs.data(), outputs.data());
}

std::optional<Fault> Device::synchronize() {
  sx_fault fault{.size = sizeof fault};
  call(backend_->synchronize, device_.get(), &fault);
  if (fault.node == nullptr) return std::nullopt;
  const sx_node& check = *fault.node;
  return Fault{check.name, check.origin, check.type, fault.turn, fault.position, fault.value};
}

Plan Device::profile(const Executable& executable) {
  Plan plan;
  const sx_plan_visitor visitor = collect_into(plan, false);
  call(backend_->profile, device_.get(), executable.get(), &visitor);
  return plan;
}

}  // namespace sx::host
