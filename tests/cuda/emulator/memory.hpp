// The emulated GPU's memory. It starts as NaNs, and every access by a kernel is checked.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>

namespace sx::emulator {

// What a real GPU would refuse, or silently get wrong.
struct Violation : std::runtime_error {
  using runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) throw Violation(otherwise);
}

// An environment variable that changes the emulated machine.
int64_t setting(const char* variable, int64_t otherwise);

int64_t total_memory();
int64_t free_memory();
std::byte* allocate(size_t bytes);  // null if they do not fit
void release(const void* address);

bool is_on_device(const void* address);
void require_allocated(const void* address, size_t bytes);

// Blocks are numbered from 1 over all launches. Those of one launch must not share what they write.
void note_global_access(const void* address, size_t bytes, bool is_write, uint32_t block,
                        uint32_t first_block);

}  // namespace sx::emulator
