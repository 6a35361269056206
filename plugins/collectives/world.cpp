#include "plugins/collectives/world.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace sx::collectives {

void check(int result, const char* function) {
  if (result == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(result, text.data(), &length);
  throw std::runtime_error(std::string("MPI failed in ") + function + ": " + text.data());
}

World::World() {
  int provided = 0;
  SX_MPI(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  if (provided < MPI_THREAD_SERIALIZED) {
    MPI_Finalize();
    throw std::runtime_error(
        "this MPI cannot be called from several threads (MPI_THREAD_SERIALIZED)");
  }
  SX_MPI(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  SX_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &rank_);
  SX_MPI(MPI_Comm_size, MPI_COMM_WORLD, &ranks_);
}

World::~World() { MPI_Finalize(); }

void World::gather(const void* own, void* all, size_t bytes) {
  SX_MPI(MPI_Allgather, own, int(bytes), MPI_BYTE, all, int(bytes), MPI_BYTE, MPI_COMM_WORLD);
}

void World::broadcast(void* data, size_t bytes) {
  for (size_t done = 0; done < bytes; done += longest_message) {
    SX_MPI(MPI_Bcast, static_cast<char*>(data) + done, int(std::min(bytes - done, longest_message)),
           MPI_BYTE, 0, MPI_COMM_WORLD);
  }
}

}  // namespace sx::collectives
