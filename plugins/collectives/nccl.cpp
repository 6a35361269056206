// The collective for `cuda`: NCCL sums the buffers, on a stream of its own beside the kernels'.
#include <cuda.h>
#include <fmt/core.h>
#include <nccl.h>

#include <array>
#include <bit>
#include <map>
#include <sexpgpu/collective.hpp>
#include <sexpgpu/plugin.hpp>
#include <vector>

#include "plugins/collectives/world.hpp"
#include "support/nvidia.hpp"

// Each calls its library, and throws if that fails.
#define SX_CUDA(function, ...) check_cuda(SX_NVIDIA(driver, function)(__VA_ARGS__), #function)
#define SX_NCCL(function, ...) check_nccl(SX_NVIDIA(nccl, function)(__VA_ARGS__), #function)

namespace sx::collectives {
namespace {

void check_cuda(CUresult result, const char* function) {
  if (result == CUDA_SUCCESS) return;
  throw std::runtime_error(fmt::format("CUDA failed in {} (error {})", function, int(result)));
}

void check_nccl(ncclResult_t result, const char* function) {
  if (result == ncclSuccess) return;
  throw std::runtime_error(fmt::format("NCCL failed in {}: {}; NCCL_DEBUG=WARN shows more",
                                       function, SX_NVIDIA(nccl, ncclGetErrorString)(result)));
}

class Nccl : public World {
 public:
  Nccl() = default;
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  ~Nccl() {
    if (communicator_ == nullptr) return;
    SX_NVIDIA(driver, cuCtxSetCurrent)(context_);
    SX_NVIDIA(nccl, ncclCommDestroy)(communicator_);
    SX_NVIDIA(driver, cuEventDestroy)(event_);
    SX_NVIDIA(driver, cuStreamDestroy)(stream_);
    SX_NVIDIA(driver, cuDevicePrimaryCtxRelease)(device_);
  }

  // The context is retained, since this outlives the device.
  void connect() {
    SX_CUDA(cuCtxGetDevice, &device_);
    expect_a_gpu_each();
    ncclUniqueId id{};
    if (rank() == 0) SX_NCCL(ncclGetUniqueId, &id);
    broadcast(&id, sizeof id);
    SX_CUDA(cuDevicePrimaryCtxRetain, &context_, device_);
    int lowest = 0;
    int highest = 0;
    SX_CUDA(cuCtxGetStreamPriorityRange, &lowest, &highest);
    SX_CUDA(cuStreamCreateWithPriority, &stream_, CU_STREAM_NON_BLOCKING, highest);
    SX_CUDA(cuEventCreate, &event_, CU_EVENT_DISABLE_TIMING);
    SX_NCCL(ncclCommInitRank, &communicator_, int(ranks()), id, int(rank()));
  }

  static void copy(void* to, const void* from, size_t bytes, void* stream) {
    SX_CUDA(cuMemcpyDtoDAsync, std::bit_cast<CUdeviceptr>(to), std::bit_cast<CUdeviceptr>(from),
            bytes, static_cast<CUstream>(stream));
  }

  void start(void* values, size_t count, void* stream) {
    follow(stream_, static_cast<CUstream>(stream));
    SX_NCCL(ncclAllReduce, values, values, count, ncclFloat32, ncclSum, communicator_, stream_);
  }

  // For all the sums, since a step waits only once it has started its last.
  void wait(void* /*values*/, void* stream) { follow(static_cast<CUstream>(stream), stream_); }

 private:
  // NCCL would say only "invalid usage".
  void expect_a_gpu_each() const {
    CUuuid own{};
    SX_CUDA(cuDeviceGetUuid, &own, device_);
    std::vector<std::array<char, sizeof own>> gpus(ranks());
    gather(&own, gpus.data(), sizeof own);
    std::map<std::array<char, sizeof own>, size_t> owners;
    for (size_t i = 0; i < gpus.size(); ++i) {
      const auto [owner, is_first] = owners.emplace(gpus[i], i);
      if (is_first) continue;
      throw std::runtime_error(
          fmt::format("ranks {} and {} are on the same GPU\n  start no more ranks on a machine "
                      "than it has GPUs, and give --device cuda without a number",
                      owner->second, i));
    }
  }

  // Under capture, this is an edge of the graph.
  void follow(CUstream later, CUstream earlier) {
    SX_CUDA(cuEventRecord, event_, earlier);
    SX_CUDA(cuStreamWaitEvent, later, event_, CU_EVENT_WAIT_DEFAULT);
  }

  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
  CUevent event_ = nullptr;
  ncclComm_t communicator_ = nullptr;
};

}  // namespace
}  // namespace sx::collectives

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_collective<sx::collectives::Nccl>("cuda"));
  });
}
