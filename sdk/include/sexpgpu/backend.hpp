// Turns a C++ class into an sx_backend. The class reports failure by throwing, and has:
//
//   struct Executable;
//   static void describe(const sx_device_options&, const sx_program&, const sx_plan_visitor&);
//   explicit Device(const sx_device_options&);
//   void* allocate(size_t bytes);
//   void release(void* buffer);
//   void upload(void* buffer, const void* from, size_t bytes);
//   void download(void* to, const void* buffer, size_t bytes);
//   std::unique_ptr<Executable> compile(const sx_program&);
//   void execute(Executable&, void* const* inputs, void* const* outputs);
//   void synchronize(sx_fault&);
//   void profile(Executable&, const sx_plan_visitor&);
//
// It may have:
//
//   int64_t capacity();
//   void post(std::span<void* const> buffers);
//   void collect(float* values, sx_fault&);
#pragma once

#include <sexpgpu/error.hpp>
#include <span>

namespace sx {

template <class Device>
sx_backend make_backend(const char* name) {
  using Executable = typename Device::Executable;
  static constexpr auto self = [](sx_device* device) { return reinterpret_cast<Device*>(device); };
  static constexpr auto own = [](sx_executable* it) { return reinterpret_cast<Executable*>(it); };

  sx_backend backend{};
  backend.size = sizeof backend;
  backend.name = name;
  backend.describe = [](auto* options, auto* program, auto* visitor, auto* error) {
    return guarded(error, [&] { Device::describe(*options, *program, *visitor); });
  };
  backend.open = [](auto* options, sx_device** device, auto* error) {
    return guarded(error, [&] { *device = reinterpret_cast<sx_device*>(new Device(*options)); });
  };
  backend.close = [](sx_device* device) { delete self(device); };
  backend.allocate = [](sx_device* device, size_t bytes, void** buffer, auto* error) {
    return guarded(error, [&] { *buffer = self(device)->allocate(bytes); });
  };
  backend.release = [](sx_device* device, void* buffer) { self(device)->release(buffer); };
  backend.upload = [](sx_device* device, void* buffer, const void* from, size_t bytes,
                      auto* error) {
    return guarded(error, [&] { self(device)->upload(buffer, from, bytes); });
  };
  backend.download = [](sx_device* device, void* to, const void* buffer, size_t bytes,
                        auto* error) {
    return guarded(error, [&] { self(device)->download(to, buffer, bytes); });
  };
  backend.compile = [](sx_device* device, auto* program, sx_executable** executable, auto* error) {
    return guarded(error, [&] {
      *executable = reinterpret_cast<sx_executable*>(self(device)->compile(*program).release());
    });
  };
  backend.destroy = [](sx_device*, sx_executable* executable) { delete own(executable); };
  backend.execute = [](sx_device* device, sx_executable* executable, auto* inputs, auto* outputs,
                       auto* error) {
    return guarded(error, [&] { self(device)->execute(*own(executable), inputs, outputs); });
  };
  backend.synchronize = [](sx_device* device, sx_fault* fault, auto* error) {
    return guarded(error, [&] { self(device)->synchronize(*fault); });
  };
  backend.profile = [](sx_device* device, sx_executable* executable, auto* visitor, auto* error) {
    return guarded(error, [&] { self(device)->profile(*own(executable), *visitor); });
  };
  if constexpr (requires { &Device::capacity; }) {
    backend.capacity = [](sx_device* device) { return self(device)->capacity(); };
  }
  if constexpr (requires { &Device::post; }) {
    backend.post = [](sx_device* device, uint32_t count, void* const* buffers, auto* error) {
      return guarded(error, [&] { self(device)->post({buffers, count}); });
    };
    backend.collect = [](sx_device* device, float* values, sx_fault* fault, auto* error) {
      return guarded(error, [&] { self(device)->collect(values, *fault); });
    };
  }
  return backend;
}

}  // namespace sx
