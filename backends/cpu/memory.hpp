// Memory for tensors: aligned for vectors, and on huge pages where it is large.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace sx::cpu {

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};
using Memory = std::unique_ptr<std::byte, Free>;

Memory allocate(size_t bytes);

}  // namespace sx::cpu
