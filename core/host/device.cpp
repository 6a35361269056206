#include "core/host/device.hpp"

#include <sexpgpu/error.hpp>

#include "core/host/call.hpp"
#include "core/host/packs.hpp"

namespace sx::host {
namespace {

sx_device_options to_abi(const DeviceOptions& options) {
  return {.size = sizeof(sx_device_options),
          .threads = options.threads,
          .profile = options.profile,
          .target = options.target.c_str(),
          .cache_folder = options.cache_folder.c_str(),
          .local_rank = options.local_rank};
}

std::shared_ptr<Claimer> claimer_for(const Backend& backend, const DeviceOptions& options,
                                     const sx_graph& graph, bool will_run) {
  expect_kernels(backend, graph);
  return backend.packs.empty() ? nullptr : std::make_shared<Packs>(backend, options, will_run);
}

sx_program to_program(const sx_graph& graph, size_t state_count, int64_t working_limit,
                      Claimer* claimer) {
  sx_program program{sizeof(sx_program), uint32_t(state_count), &graph, working_limit};
  if (claimer == nullptr) return program;
  program.packs = reinterpret_cast<sx_packs*>(claimer);
  program.offer = [](sx_packs* packs, auto* offer, sx_claim* claim, auto* error) {
    return guarded(error, [&] { reinterpret_cast<Claimer*>(packs)->claim(*offer, *claim); });
  };
  return program;
}

Kernel copy_of(const sx_kernel_info& info) {
  Kernel kernel{{}, info.summary, info.code, info.calls, info.flops, info.bytes, info.seconds};
  for (const sx_node* node : std::span(info.nodes, info.node_count)) {
    if (node->origin != nullptr) kernel.origins.push_back(node->origin);
  }
  return kernel;
}

std::optional<Fault> copy_of(const sx_fault& fault) {
  if (fault.node == nullptr) return std::nullopt;
  const sx_node& check = *fault.node;
  return Fault{check.name, check.origin, check.type, fault.turn, fault.position, fault.value};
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

Plan describe(const Backend& backend, const DeviceOptions& options, const sx_graph& graph,
              size_t state_count, bool with_code, int64_t working_limit) {
  Plan plan;
  const sx_device_options abi_options = to_abi(options);
  const auto claimer = claimer_for(backend, options, graph, false);
  const sx_program program = to_program(graph, state_count, working_limit, claimer.get());
  const sx_plan_visitor visitor = collect_into(plan, with_code);
  call(backend.table->describe, &abi_options, &program, &visitor);
  return plan;
}

Device::Device(const Backend& backend, const DeviceOptions& options)
    : backend_(backend.table),
      make_claimer_(
          [=](const sx_graph& graph) { return claimer_for(backend, options, graph, true); }),
      device_(nullptr, backend_->close) {
  const sx_device_options abi_options = to_abi(options);
  sx_device* device = nullptr;
  call(backend_->open, &abi_options, &device);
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

void Device::download(void* to, const Buffer& buffer, size_t bytes, size_t offset) {
  call(backend_->download, device_.get(), to, static_cast<const std::byte*>(buffer.get()) + offset,
       bytes);
}

Executable Device::compile(std::shared_ptr<const sx_graph> graph, size_t state_count,
                           int64_t working_limit) {
  std::shared_ptr<Claimer> claimer = make_claimer_(*graph);
  return compile_with(std::move(claimer), std::move(graph), state_count, working_limit);
}

Executable Device::compile_with(std::shared_ptr<Claimer> claimer,
                                std::shared_ptr<const sx_graph> graph, size_t state_count,
                                int64_t working_limit) {
  const sx_program program = to_program(*graph, state_count, working_limit, claimer.get());
  sx_executable* executable = nullptr;
  call(backend_->compile, device_.get(), &program, &executable);
  return {executable, [destroy = backend_->destroy, device = device_.get(),
                       kept = std::pair(std::move(claimer), std::move(graph))](sx_executable* it) {
            destroy(device, it);
          }};
}

void Device::execute(const Executable& executable, const std::vector<void*>& inputs,
                     const std::vector<void*>& outputs) {
  call(backend_->execute, device_.get(), executable.get(), inputs.data(), outputs.data());
}

std::optional<Fault> Device::synchronize() {
  sx_fault fault{.size = sizeof fault};
  call(backend_->synchronize, device_.get(), &fault);
  return copy_of(fault);
}

void Device::post(const std::vector<void*>& buffers) {
  if (backend_->post == nullptr) return;
  call(backend_->post, device_.get(), uint32_t(buffers.size()), buffers.data());
}

std::optional<Fault> Device::collect(const std::vector<void*>& buffers, float* values) {
  if (backend_->collect != nullptr) {
    sx_fault fault{.size = sizeof fault};
    call(backend_->collect, device_.get(), values, &fault);
    return copy_of(fault);
  }
  if (auto fault = synchronize()) return fault;
  for (size_t i = 0; i < buffers.size(); ++i) {
    call(backend_->download, device_.get(), &values[i], buffers[i], sizeof(float));
  }
  return std::nullopt;
}

std::optional<int64_t> Device::capacity() {
  if (backend_->capacity == nullptr) return std::nullopt;
  return backend_->capacity(device_.get());
}

Plan Device::profile(const Executable& executable) {
  Plan plan;
  const sx_plan_visitor visitor = collect_into(plan, false);
  call(backend_->profile, device_.get(), executable.get(), &visitor);
  return plan;
}

}  // namespace sx::host
