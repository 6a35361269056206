// The collective for `cpu`: MPI sums the buffers where they lie.
#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <map>
#include <mutex>
#include <sexpgpu/collective.hpp>
#include <sexpgpu/plugin.hpp>
#include <thread>

#include "plugins/collectives/world.hpp"

namespace sx::collectives {
namespace {

constexpr std::chrono::microseconds time_between_nudges(500);

// The host's exchanges come between steps, when no sum is under way and the thread sleeps.
class Mpi : public World {
 public:
  void connect() {
    nudger_ = std::jthread([this](const std::stop_token& stop) { nudge(stop); });
  }

  static void copy(void* to, const void* from, size_t bytes, void* /*stream*/) {
    std::memcpy(to, from, bytes);
  }

  void start(void* values, size_t count, void* /*stream*/) {
    const std::scoped_lock lock(mutex_);
    for (size_t done = 0; done < count; done += longest_message) {
      SX_MPI(MPI_Iallreduce, MPI_IN_PLACE, static_cast<float*>(values) + done,
             int(std::min(count - done, longest_message)), MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD,
             &under_way_[values].emplace_back());
    }
    started_.notify_one();
  }

  void wait(void* values, void* /*stream*/) {
    const std::scoped_lock lock(mutex_);
    std::vector<MPI_Request> requests = std::move(under_way_.at(values));
    under_way_.erase(values);
    SX_MPI(MPI_Waitall, int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  }

 private:
  // MPI moves data only during its calls, and the backward pass makes none.
  void nudge(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (started_.wait(lock, stop, [&] { return !under_way_.empty(); }) &&
           !stop.stop_requested()) {
      int has_message = 0;
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_message, MPI_STATUS_IGNORE);
      lock.unlock();
      std::this_thread::sleep_for(time_between_nudges);
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable_any started_;
  std::map<void*, std::vector<MPI_Request>> under_way_;
  std::jthread nudger_;
};

}  // namespace
}  // namespace sx::collectives

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_collective<sx::collectives::Mpi>("cpu"));
  });
}
