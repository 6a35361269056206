#include "backends/cuda/runtime/gpu.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace sx::cuda {
namespace {

constexpr int least_driver = 13000;
constexpr int least_architecture = 80;  // the first with bf16
constexpr size_t widest_vector = 64;    // bytes; a kernel may read to the end of the last

int count_devices() {
  int version = 0;
  SX_DRIVER(cuDriverGetVersion, &version);
  if (version < least_driver) {
    throw std::runtime_error(fmt::format(
        "NVIDIA's driver is too old: it supports CUDA {}.{}, and sexpgpu needs 13.0. Install "
        "driver 580 or later",
        version / 1000, version % 1000 / 10));
  }
  int count = 0;
  if (const CUresult result = SX_NVIDIA(driver, cuInit)(0); result != CUDA_ERROR_NO_DEVICE) {
    check(result, "cuInit");
    SX_DRIVER(cuDeviceGetCount, &count);
  }
  return count;
}

CUdevice find_device(int ordinal) {
  if (const int count = count_devices(); ordinal >= count) {
    throw std::runtime_error(fmt::format(
        "there is no cuda:{}: the driver finds {} GPU{}. Check nvidia-smi and CUDA_VISIBLE_DEVICES",
        ordinal, count, count == 1 ? "" : "s"));
  }
  CUdevice device = 0;
  SX_DRIVER(cuDeviceGet, &device, ordinal);
  return device;
}

int architecture_of(CUdevice device) {
  int major = 0;
  int minor = 0;
  SX_DRIVER(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  SX_DRIVER(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return major * 10 + minor;
}

std::string size_text(size_t bytes) { return fmt::format("{:.1f} MiB", double(bytes) / (1 << 20)); }

// For the failures that are the machine's, and not ours.
const char* remedy_for(CUresult result) {
  switch (result) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return ". See in nvidia-smi what else uses the GPU, or pass a lower --memory-limit";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
      return ". See in nvidia-smi what holds the GPU, or choose another with --device cuda:N";
    case CUDA_ERROR_STUB_LIBRARY:
      return ". This libcuda.so.1 is the toolkit's stub: take its folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return ". This libcuda.so.1 is not the running driver's: reboot if that was just updated, "
             "or take any compat folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_NOT_READY: return ". Check that nvidia-fabricmanager is running";
    default: return "";
  }
}

}  // namespace

void check(CUresult result, const char* function) {
  if (result == CUDA_SUCCESS) return;
  const char* text = nullptr;
  SX_NVIDIA(driver, cuGetErrorString)(result, &text);
  throw std::runtime_error(fmt::format("CUDA failed in {}: {} (error {}){}", function,
                                       text != nullptr ? text : "unknown", int(result),
                                       remedy_for(result)));
}

CUdeviceptr on_device(const void* address) { return std::bit_cast<CUdeviceptr>(address); }

int parse_ordinal(const std::string& target) {
  int ordinal = 0;
  const char* const end = target.data() + target.size();
  const auto [stop, error] = std::from_chars(target.data(), end, ordinal);
  if (target.empty() || (error == std::errc() && stop == end && ordinal >= 0)) return ordinal;
  throw std::runtime_error(
      fmt::format("unknown device `cuda:{}`: use cuda, or cuda:N for GPU number N", target));
}

// Slurm can show each task only its own GPU.
int choose_ordinal(const sx_device_options& options) {
  if (*options.target != '\0') return parse_ordinal(options.target);
  return count_devices() == 1 ? 0 : int(options.local_rank);
}

Gpu::Gpu(int ordinal) : ordinal_(ordinal) {
  const CUdevice device = find_device(ordinal);
  architecture_ = architecture_of(device);
  if (architecture_ < least_architecture) {
    throw std::runtime_error(fmt::format(
        "cuda:{} has compute capability {}.{}, and sexpgpu needs 8.0 or later, as in an A100 or an "
        "RTX 30. Use another GPU, or --device cpu",
        ordinal, architecture_ / 10, architecture_ % 10));
  }
  const auto release = SX_NVIDIA(driver, cuDevicePrimaryCtxRelease);
  CUcontext context = nullptr;
  SX_DRIVER(cuDevicePrimaryCtxRetain, &context, device);
  context_ = {context, [=](CUcontext) { release(device); }};
  enter();
  stream_ = own(SX_NVIDIA(driver, cuStreamDestroy),
                [](auto* it) { SX_DRIVER(cuStreamCreate, it, CU_STREAM_NON_BLOCKING); });
  size_t total = 0;
  SX_DRIVER(cuMemGetInfo, &capacity_, &total);
}

void Gpu::enter() const { SX_DRIVER(cuCtxSetCurrent, context_.get()); }

void Gpu::wait() const { SX_DRIVER(cuStreamSynchronize, stream()); }

void Gpu::wait_quietly() const noexcept {
  SX_NVIDIA(driver, cuCtxSetCurrent)(context_.get());
  SX_NVIDIA(driver, cuStreamSynchronize)(stream());
}

Memory Gpu::allocate(size_t bytes) const {
  const auto release = SX_NVIDIA(driver, cuMemFree);
  CUdeviceptr address = 0;
  const size_t vectors = std::max<size_t>(1, (bytes + widest_vector - 1) / widest_vector);
  const CUresult result = SX_NVIDIA(driver, cuMemAlloc)(&address, vectors * widest_vector);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    size_t free = 0;
    size_t total = 0;
    SX_DRIVER(cuMemGetInfo, &free, &total);
    throw std::runtime_error(fmt::format(
        "cuda:{} is out of memory: {} more is needed, and {} of {} is free. Pass --memory-limit to "
        "recompute activations, or use a smaller :batch-size with more :microbatches",
        ordinal_, size_text(bytes), size_text(free), size_text(total)));
  }
  check(result, "cuMemAlloc");
  return {std::bit_cast<std::byte*>(address), [=](std::byte*) { release(address); }};
}

Memory Gpu::allocate_pinned(size_t bytes) {
  return std::static_pointer_cast<std::byte>(own(
      SX_NVIDIA(driver, cuMemFreeHost), [&](void** it) { SX_DRIVER(cuMemAllocHost, it, bytes); }));
}

Owned<CUevent> Gpu::make_event(unsigned flags) {
  return own(SX_NVIDIA(driver, cuEventDestroy),
             [&](auto* it) { SX_DRIVER(cuEventCreate, it, flags); });
}

}  // namespace sx::cuda
