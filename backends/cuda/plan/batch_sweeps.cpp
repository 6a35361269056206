#include <set>

#include "backends/cuda/plan/passes.hpp"

namespace sx::cuda {
namespace {

using namespace backend;

constexpr size_t most_buffers = 500;  // keeps a launch's arguments within 4 KB

bool can_wait(const Job& job) {
  return job.step.kind == Step::Kind::launch && !job.matmul &&
         std::holds_alternative<Sweep>(job.kernel.work);
}

// Nothing crosses the edge of a loop, or a check.
bool is_fence(const Job& job) {
  return job.step.kind == Step::Kind::loop_start || job.step.kind == Step::Kind::loop_end ||
         std::holds_alternative<Check>(job.kernel.work);
}

class Batcher {
 public:
  Batcher(const Jobs& jobs, const Buffers& buffers, int64_t arena_bytes)
      : jobs_(jobs),
        buffers_(buffers),
        spare_bytes_(std::max(arena_bytes / 16, int64_t{1} << 20)),
        earlier_(jobs.size()),
        last_use_(buffers.size()),
        is_done_(jobs.size()) {
    std::vector<std::vector<size_t>> writer(buffers.size()), users(buffers.size());
    for (size_t i = 0; i < jobs.size(); ++i) {
      for (const BufferId id : jobs[i].step.buffers) {
        earlier_[i].insert(writer[id].begin(), writer[id].end());
        last_use_[id] = i;
      }
      for (const BufferId id : written_by(jobs[i])) {
        earlier_[i].insert(users[id].begin(), users[id].end());
        users[id].clear();
        writer[id] = {i};
      }
      for (const BufferId id : jobs[i].step.buffers) users[id].push_back(i);
    }
  }

  std::vector<Batch> run() && {
    for (size_t i = 0; i < jobs_.size(); ++i) {
      if (can_wait(jobs_[i])) {
        waiting_.insert(i);
      } else {
        is_fence(jobs_[i]) ? launch_all() : limit_memory(i);
        launch(i);
      }
    }
    launch_all();
    return std::move(batches_);
  }

 private:
  void launch_all() {
    while (!waiting_.empty()) launch(*waiting_.begin());
  }

  // A waiting job keeps buffers alive that would have been free by `now`.
  void limit_memory(size_t now) {
    int64_t total = 0;
    for (const size_t i : std::set(waiting_)) {
      int64_t kept = 0;
      for (const BufferId id : jobs_[i].step.buffers) {
        if (buffers_[id].place == Buffer::Place::arena && last_use_[id] < now)
          kept += buffers_[id].bytes;
      }
      if (kept > spare_bytes_ / 8 || total + kept > spare_bytes_) launch(i);
      if (!is_done_[i]) total += kept;
    }
  }

  bool can_join(size_t i, size_t first) const {
    return jobs_[i].kernel == jobs_[first].kernel &&
           jobs_[i].step.buffers.size() == jobs_[first].step.buffers.size() &&
           std::ranges::all_of(earlier_[i], [&](size_t other) { return is_done_[other]; });
  }

  void launch(size_t first) {
    for (const size_t other : earlier_[first]) {
      if (!is_done_[other]) launch(other);
    }
    if (is_done_[first]) return;
    waiting_.erase(first);
    Batch batch{jobs_[first]};
    Step& step = batch.job.step;
    std::vector members{first};
    for (const size_t i : waiting_) {
      const Step& own = jobs_[i].step;
      if (!can_join(i, first) || step.buffers.size() + own.buffers.size() > most_buffers) continue;
      step.buffers.insert(step.buffers.end(), own.buffers.begin(), own.buffers.end());
      step.nodes.insert(step.nodes.end(), own.nodes.begin(), own.nodes.end());
      members.push_back(i);
    }
    for (const size_t i : members) {
      is_done_[i] = true;
      waiting_.erase(i);
    }
    batch.copies = int(members.size());
    batches_.push_back(std::move(batch));
  }

  const Jobs& jobs_;
  const Buffers& buffers_;
  int64_t spare_bytes_;
  std::vector<std::set<size_t>> earlier_;  // the jobs that each must follow
  std::vector<size_t> last_use_;           // of each buffer
  std::vector<bool> is_done_;
  std::set<size_t> waiting_;
  std::vector<Batch> batches_;
};

}  // namespace

std::vector<Batch> batch_sweeps(const Jobs& jobs, const Buffers& buffers, int64_t arena_bytes) {
  return Batcher(jobs, buffers, arena_bytes).run();
}

}  // namespace sx::cuda
