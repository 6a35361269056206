// Runs a kernel's blocks in turn, with a fiber for each thread.
#pragma once

#include <cstddef>
#include <span>

namespace sx::emulator {

struct Index {
  unsigned x, y, z;
};

// What device.inc makes of each kernel.
struct Kernel {
  const char* name;
  void (*run)(const void* parameter);
  size_t parameter_bytes;
  const std::byte *shared_begin, *shared_end;  // of its module
};

// Throws a Violation at a bad or misaligned access, a race, or a barrier that cannot complete.
void run_grid(const Kernel& kernel, Index grid, unsigned threads, const void* parameter);

}  // namespace sx::emulator
