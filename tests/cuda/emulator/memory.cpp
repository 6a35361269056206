#include "tests/cuda/emulator/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <map>
#include <memory>
#include <vector>

namespace sx::emulator {
namespace {

constexpr size_t address_space = size_t{1} << 40;
constexpr size_t gap = size_t{1} << 20;  // between allocations, and their unit

// The blocks that last wrote a byte, and first read it in a launch.
struct Mark {
  uint32_t writer, reader;
};

struct Allocation {
  std::byte* start;
  size_t bytes;
  std::shared_ptr<Mark> marks;
};

std::byte* const heap = static_cast<std::byte*>(
    mmap(nullptr, address_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
size_t next_offset = gap;
std::map<const void*, Allocation, std::greater<>> allocations;

// Mapping a file of poison costs nothing until a page is touched.
int make_poison() {
  const int file = memfd_create("poison", MFD_CLOEXEC);
  const std::vector<char> ones(gap, -1);
  require(write(file, ones.data(), gap) == ssize_t{gap}, "the emulator cannot make its memory");
  return file;
}

const Allocation& find(const void* address, size_t bytes) {
  const auto found = allocations.lower_bound(address);
  require(found != allocations.end() && static_cast<const std::byte*>(address) + bytes <=
                                            found->second.start + found->second.bytes,
          "an access is outside every allocation");
  return found->second;
}

}  // namespace

int64_t setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoll(text);
}

int64_t total_memory() { return setting("EMULATED_MEMORY", int64_t{8} << 30); }

int64_t free_memory() {
  int64_t left = total_memory();
  for (const auto& entry : allocations) left -= int64_t(entry.second.bytes);
  return left;
}

std::byte* allocate(size_t bytes) {
  static const int poison = make_poison();
  if (bytes > size_t(free_memory())) return nullptr;
  std::byte* const start = heap + next_offset;
  for (size_t at = 0; at < bytes; at += gap) {
    require(mmap(start + at, gap, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED, poison, 0) !=
                MAP_FAILED,
            "the emulator cannot map its memory");
  }
  next_offset += (bytes / gap + 2) * gap;
  const size_t mark_bytes = bytes * sizeof(Mark);
  auto* marks = static_cast<Mark*>(mmap(nullptr, mark_bytes, PROT_READ | PROT_WRITE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  allocations[start] = {start, bytes, {marks, [=](Mark* it) { munmap(it, mark_bytes); }}};
  return start;
}

void release(const void* address) {
  const Allocation it = find(address, 1);
  require(it.start == address, "only a whole allocation can be freed");
  require(mmap(it.start, (it.bytes / gap + 1) * gap, PROT_NONE,
               MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0) != MAP_FAILED,
          "the emulator cannot unmap its memory");
  allocations.erase(address);
}

bool is_on_device(const void* address) { return address >= heap && address < heap + address_space; }

void require_allocated(const void* address, size_t bytes) { find(address, bytes); }

void note_global_access(const void* address, size_t bytes, bool is_write, uint32_t block,
                        uint32_t first_block) {
  const Allocation& it = find(address, bytes);
  const auto is_other = [&](uint32_t other) { return other >= first_block && other != block; };
  Mark* const first = it.marks.get() + (static_cast<const std::byte*>(address) - it.start);
  for (Mark* mark = first; mark != first + bytes; ++mark) {
    require(!is_other(mark->writer) && !(is_write && is_other(mark->reader)),
            "two blocks race on global memory");
    if (is_write) mark->writer = block;
    if (!is_write && mark->reader < first_block) mark->reader = block;
  }
}

}  // namespace sx::emulator
