#include "tests/cuda/emulator/threads.hpp"

#include <array>
#include <boost/context/fiber.hpp>
#include <utility>
#include <vector>

#include "tests/cuda/emulator/memory.hpp"

#pragma GCC visibility push(default)
extern "C" {
sx::emulator::Index threadIdx, blockIdx;
}
#pragma GCC visibility pop

namespace sx::emulator {
namespace {

using boost::context::fiber;

constexpr unsigned warp_size = 32;

enum class State { ready, at_exchange, at_barrier, done };

struct Thread {
  std::array<std::byte, size_t{128} << 10> stack;
  fiber other_side;  // the thread itself while it waits, and the scheduler while it runs
  State state;
  uint64_t offered;
};

struct OwnStack {
  boost::context::stack_context allocate() const {
    return {thread->stack.size(), thread->stack.end()};
  }
  void deallocate(boost::context::stack_context&) const {}
  Thread* thread;
};

// The last accesses to a byte of shared memory. A phase lasts from one barrier to the next.
struct LastAccess {
  uint64_t write_phase, read_phase;
  unsigned writer, reader;
};
constexpr unsigned several = ~0U;

std::array<Thread, 1024> pool;
std::array<uint64_t, warp_size> exchanged;
const Kernel* running;
std::exception_ptr failure;
std::vector<LastAccess> marks;
uint64_t phase, first_phase;  // the second of the block
uint32_t block, first_block;  // the second of the launch

void wait(State state) {
  Thread& thread = pool[threadIdx.x];
  thread.state = state;
  thread.other_side = std::move(thread.other_side).resume();
}

void start(Thread& thread, const void* parameter) {
  thread.state = State::ready;
  thread.other_side = {std::allocator_arg, OwnStack{&thread},
                       [&thread, parameter](fiber&& scheduler) {
                         thread.other_side = std::move(scheduler);
                         try {
                           running->run(parameter);
                         } catch (const Violation&) {
                           failure = std::current_exception();
                         }
                         thread.state = State::done;
                         return std::move(thread.other_side);
                       }};
}

// Until each of its threads is done or at a barrier.
void run_warp(unsigned first, unsigned end) {
  while (true) {
    unsigned exchanging = 0;
    for (threadIdx.x = first; threadIdx.x < end; ++threadIdx.x) {
      Thread& thread = pool[threadIdx.x];
      fiber paused = std::move(thread.other_side).resume();
      thread.other_side = std::move(paused);
      if (failure) std::rethrow_exception(std::exchange(failure, {}));
      exchanging += thread.state == State::at_exchange;
    }
    if (exchanging == 0) return;
    require(exchanging == warp_size, "only part of a warp reaches a shuffle");
    for (unsigned lane = 0; lane < warp_size; ++lane) exchanged[lane] = pool[first + lane].offered;
  }
}

void run_block(unsigned threads, const void* parameter) {
  ++block;
  first_phase = phase + 1;
  for (unsigned i = 0; i < threads; ++i) start(pool[i], parameter);
  for (unsigned waiting = threads; waiting != 0;) {
    ++phase;
    for (unsigned first = 0; first < threads; first += warp_size)
      run_warp(first, std::min(first + warp_size, threads));
    waiting = 0;
    for (unsigned i = 0; i < threads; ++i) waiting += pool[i].state == State::at_barrier;
    require(waiting == 0 || waiting == threads, "only part of a block reaches a barrier");
  }
}

void note_shared_access(LastAccess& mark, bool is_write) {
  const unsigned self = threadIdx.x;
  const bool was_written = mark.write_phase == phase && mark.writer != self;
  const bool was_read = mark.read_phase == phase && mark.reader != self;
  require(!was_written && !(is_write && was_read) && (is_write || mark.write_phase >= first_phase),
          "threads share memory with no barrier between them");
  if (is_write) {
    mark.write_phase = phase;
    mark.writer = self;
  } else {
    mark.read_phase = phase;
    mark.reader = was_read ? several : self;
  }
}

void note_access(const void* address, size_t bytes, bool is_write) {
  const bool is_shared = address >= running->shared_begin && address < running->shared_end;
  if (!is_shared && !is_on_device(address)) return;
  require(reinterpret_cast<uintptr_t>(address) % std::min<size_t>(bytes, 16) == 0,
          "an access is misaligned");
  if (!is_shared) return note_global_access(address, bytes, is_write, block, first_block);
  const auto at = size_t(static_cast<const std::byte*>(address) - running->shared_begin);
  require(at + bytes <= marks.size(), "an access is outside shared memory");
  for (LastAccess& mark : std::span(marks).subspan(at, bytes)) note_shared_access(mark, is_write);
}

}  // namespace

void run_grid(const Kernel& kernel, Index grid, unsigned threads, const void* parameter) {
  running = &kernel;
  first_block = block + 1;
  marks.resize(kernel.shared_end - kernel.shared_begin);
  try {
    for (blockIdx.y = 0; blockIdx.y < grid.y; ++blockIdx.y) {
      for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block(threads, parameter);
    }
  } catch (const Violation& violation) {
    for (unsigned i = 0; i < threads; ++i) pool[i].other_side = {};
    throw Violation(std::string(violation.what()) + " in " + kernel.name);
  }
}

#pragma GCC visibility push(default)
extern "C" {

void __syncthreads() { wait(State::at_barrier); }

const uint64_t* emulated_exchange(uint64_t own) {
  pool[threadIdx.x].offered = own;
  wait(State::at_exchange);
  return exchanged.data();
}

// Kernels are compiled with -fsanitize=thread, only so that every access calls one of these.
#define SX_ACCESS_HOOKS(bytes)                                                         \
  void __tsan_read##bytes(const void* address) { note_access(address, bytes, false); } \
  void __tsan_write##bytes(const void* address) { note_access(address, bytes, true); }
SX_ACCESS_HOOKS(1)
SX_ACCESS_HOOKS(2)
SX_ACCESS_HOOKS(4)
SX_ACCESS_HOOKS(8)
SX_ACCESS_HOOKS(16)
void __tsan_read_range(const void* address, size_t bytes) { note_access(address, bytes, false); }
void __tsan_write_range(const void* address, size_t bytes) { note_access(address, bytes, true); }
void __tsan_init() {}
}
#pragma GCC visibility pop

}  // namespace sx::emulator
