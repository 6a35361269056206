// The emulated GPU's queue of work. Nothing runs until the host waits for it, so a host that reuses
// or reads memory too early gets wrong results.
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <functional>

namespace sx::emulator {

using Work = std::function<void()>;

// Queues the work, or adds it to the graph that the stream is capturing.
void enqueue(CUstream stream, Work work);

}  // namespace sx::emulator
