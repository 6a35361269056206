#include "backends/cpu/memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include "backends/common/arena.hpp"

namespace sx::cpu {

Memory allocate(size_t bytes) {
  constexpr size_t huge_page = 2 << 20;
  void* memory = nullptr;
  if (posix_memalign(&memory, bytes >= huge_page ? huge_page : backend::buffer_alignment, bytes) !=
      0) {
    throw std::runtime_error(
        fmt::format("out of memory for {} bytes; `explain` shows what a step needs", bytes));
  }
  if (bytes >= huge_page) madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);
  return Memory(static_cast<std::byte*>(memory));
}

}  // namespace sx::cpu
