// A stand-in for libcuda. EMULATED_DRIVER, EMULATED_GPUS, EMULATED_ARCHITECTURE and EMULATED_MEMORY
// change the machine that it describes.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <chrono>
#include <cstring>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "tests/cuda/emulator/memory.hpp"
#include "tests/cuda/emulator/stream.hpp"
#include "tests/cuda/emulator/threads.hpp"

using namespace sx::emulator;
using Clock = std::chrono::steady_clock;

struct CUctx_st {
  CUdevice device = 0;
};
struct CUgraph_st {
  std::vector<Work> nodes;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  std::optional<CUgraph_st> capture;
  CUstream forked_from = nullptr;  // a stream whose capture this one has joined
};
struct CUevent_st {
  uint64_t position = 0;
  Clock::time_point time;
  CUstream stream = nullptr;  // that last recorded it
};
struct CUmod_st {
  int file;
  void* library;
};

namespace {

CUctx_st primary;
int context_users = 0;
int capturing_streams = 0;
int forked_streams = 0;
thread_local CUcontext current = nullptr;
std::string failure;  // sticky, until the context is released

// All streams share one queue, which is one order that a GPU could choose.
std::deque<Work> queue;
uint64_t finished = 0;
std::map<const std::byte*, size_t, std::greater<>> pinned;

void run_until(uint64_t position) {
  require(capturing_streams == 0, "the host waits during a capture");
  for (; finished < position && !queue.empty(); ++finished) {
    const Work work = std::move(queue.front());
    queue.pop_front();
    work();
  }
}

void run_all() { run_until(finished + queue.size()); }

bool is_pinned(const void* address) {
  const auto found = pinned.lower_bound(static_cast<const std::byte*>(address));
  return found != pinned.end() && address < found->first + found->second;
}

template <class Action>
CUresult in_context(const Action& action) {
  if (current == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  try {
    if (failure.empty()) action();
  } catch (const Violation& violation) {
    failure = violation.what();
    queue.clear();
  }
  return failure.empty() ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

// A copy from or to pageable memory happens before the call returns.
CUresult copy(void* to, const void* from, size_t bytes, const void* device, CUstream stream) {
  return in_context([&] {
    enqueue(stream, [=] {
      require_allocated(device, bytes);
      std::memcpy(to, from, bytes);
    });
    if (!is_pinned(device == to ? from : to)) run_all();
  });
}

template <class Handle>
CUresult destroy(Handle* handle) {
  delete handle;
  return CUDA_SUCCESS;
}

}  // namespace

void sx::emulator::enqueue(CUstream stream, Work work) {
  require(stream != nullptr, "work goes to the legacy stream, which cannot be captured");
  if (stream->forked_from != nullptr) stream = stream->forked_from;
  stream->capture ? stream->capture->nodes.push_back(std::move(work))
                  : queue.push_back(std::move(work));
}

CUresult cuGetErrorString(CUresult, const char** text) {
  *text = failure.empty() ? "an emulated error" : failure.c_str();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = int(setting("EMULATED_DRIVER", CUDA_VERSION));
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) {
  return setting("EMULATED_GPUS", 1) > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int* count) {
  *count = int(setting("EMULATED_GPUS", 1));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return ordinal < setting("EMULATED_GPUS", 1) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) {
  *uuid = {{char(device)}};
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  const auto architecture = int(setting("EMULATED_ARCHITECTURE", 90));
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = architecture / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = architecture % 10; break;
    default: return CUDA_ERROR_NOT_SUPPORTED;
  }
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  if (const auto error = setting("EMULATED_CONTEXT_ERROR", 0); error != 0) return CUresult(error);
  ++context_users;
  primary.device = device;
  *context = &primary;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) {
  if (--context_users > 0) return CUDA_SUCCESS;
  failure.clear();
  current = nullptr;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return in_context([&] { *device = current->device; });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  *context = current;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return in_context([&] {
    *free = free_memory();
    *total = total_memory();
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  const CUresult result = in_context([&] {
    require(bytes > 0 && capturing_streams == 0, "an allocation is empty, or during a capture");
    *address = std::bit_cast<CUdeviceptr>(allocate(bytes));
  });
  return result == CUDA_SUCCESS && *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : result;
}

// The real driver happens to wait here, but does not promise to.
CUresult cuMemFree(CUdeviceptr address) {
  return in_context([&] { release(std::bit_cast<void*>(address)); });
}

CUresult cuMemAllocHost(void** address, size_t bytes) {
  return in_context([&] {
    require(capturing_streams == 0, "an allocation is during a capture");
    pinned[static_cast<std::byte*>(*address = std::malloc(bytes))] = bytes;
  });
}

CUresult cuMemFreeHost(void* address) {
  const CUresult result = in_context(run_all);
  pinned.erase(static_cast<std::byte*>(address));
  std::free(address);
  return result;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return copy(std::bit_cast<void*>(to), from, bytes, std::bit_cast<void*>(to), stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return copy(to, std::bit_cast<void*>(from), bytes, std::bit_cast<void*>(from), stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return in_context([&] {
    enqueue(stream, [=] {
      for (const CUdeviceptr end : {to, from}) require_allocated(std::bit_cast<void*>(end), bytes);
      std::memcpy(std::bit_cast<void*>(to), std::bit_cast<void*>(from), bytes);
    });
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned) {
  return in_context([&] { *stream = new CUstream_st; });
}
CUresult cuCtxGetStreamPriorityRange(int* lowest, int* highest) {
  return in_context([&] { *lowest = *highest = 0; });
}
CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int) {
  return cuStreamCreate(stream, flags);
}
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream) { return in_context(run_all); }

CUresult cuEventCreate(CUevent* event, unsigned) {
  return in_context([&] { *event = new CUevent_st; });
}
CUresult cuEventDestroy(CUevent event) {
  in_context([&] { run_until(event->position); });
  return destroy(event);
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return in_context([&] {
    enqueue(stream, [=] { event->time = Clock::now(); });
    event->position = finished + queue.size();
    event->stream = stream;
  });
}

// The one queue keeps every order, so all that is left is to fork and join a capture.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned) {
  return in_context([&] {
    if (event->stream->capture && !std::exchange(stream->forked_from, event->stream))
      ++forked_streams;
    if (event->stream->forked_from != stream) return;
    event->stream->forked_from = nullptr;
    --forked_streams;
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return in_context([&] { enqueue(stream, [=] { function(data); }); });
}

CUresult cuEventSynchronize(CUevent event) {
  return in_context([&] { run_until(event->position); });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (std::max(start->position, end->position) > finished) return CUDA_ERROR_NOT_READY;
  *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count();
  return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  return in_context([&] {
    require(stream != nullptr && !stream->capture, "this stream cannot begin a capture");
    stream->capture.emplace();
    ++capturing_streams;
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  if (!stream->capture) return CUDA_ERROR_ILLEGAL_STATE;
  if (forked_streams > 0) return CUDA_ERROR_STREAM_CAPTURE_UNJOINED;
  --capturing_streams;
  CUgraph_st captured = *std::exchange(stream->capture, {});
  return in_context([&] { *graph = new CUgraph_st(std::move(captured)); });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) {
  return in_context([&] { *executable = new CUgraphExec_st{*graph}; });
}
CUresult cuGraphDestroy(CUgraph graph) { return destroy(graph); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return destroy(executable); }

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return in_context([&] {
    for (const Work& node : executable->nodes) enqueue(stream, node);
  });
}

// An emulated cubin is its size, and then a shared library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context([&] {
    ssize_t bytes = 0;
    std::memcpy(&bytes, image, sizeof bytes);
    const int file = memfd_create("kernels", MFD_CLOEXEC);
    require(write(file, static_cast<const char*>(image) + sizeof bytes, bytes) == bytes,
            "the image is not the emulator's");
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    if (library == nullptr) throw Violation(dlerror());
    *module = new CUmod_st{file, library};
  });
}

CUresult cuModuleUnload(CUmodule module) {
  dlclose(module->library);
  close(module->file);
  return destroy(module);
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  *function =
      static_cast<CUfunction>(dlsym(module->library, (std::string("emulated_") + name).c_str()));
  return *function != nullptr ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** parameters, void** extra) {
  return in_context([&] {
    const auto* kernel = reinterpret_cast<const Kernel*>(function);
    require(grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 && extra == nullptr,
            "this kind of launch is not emulated");
    require(grid_x >= 1 && grid_x <= INT32_MAX && grid_y >= 1 && grid_y <= 65'535 && block_x >= 1 &&
                block_x <= 1024 && kernel->parameter_bytes <= 32'764,
            "a launch is outside the limits");
    const auto* first = static_cast<const std::byte*>(parameters[0]);
    enqueue(stream, [=, parameter = std::vector(first, first + kernel->parameter_bytes)] {
      run_grid(*kernel, {grid_x, grid_y, 1}, block_x, parameter.data());
    });
  });
}
