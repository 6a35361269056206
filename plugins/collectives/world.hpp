// The launcher's processes, through MPI: the part of a collective that is in the host's memory.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <limits>

// Calls MPI, and throws if it fails.
#define SX_MPI(function, ...) ::sx::collectives::check(function(__VA_ARGS__), #function)

namespace sx::collectives {

void check(int result, const char* function);

// MPI counts in an int.
constexpr size_t longest_message = std::numeric_limits<int>::max();

class World {
 public:
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  uint32_t rank() const { return uint32_t(rank_); }
  uint32_t ranks() const { return uint32_t(ranks_); }

  static void gather(const void* own, void* all, size_t bytes);
  static void broadcast(void* data, size_t bytes);

 private:
  int rank_ = 0;
  int ranks_ = 0;
};

}  // namespace sx::collectives
