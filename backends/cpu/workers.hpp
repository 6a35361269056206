// Threads that stay awake from kernel to kernel. Each starts on its own share of the tasks, so it
// keeps the same rows in its cache, and then takes from the others. A job ends when its tasks have,
// so a thread that the system has put aside holds up no one.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>
#include <vector>

namespace sx::cpu {

class Workers {
 public:
  explicit Workers(int count);
  ~Workers();

  int count() const { return int(shares_.size()); }

  // The caller is worker 0. `is_first` marks a worker's first task of the job. Tasks do not throw.
  using Task = std::function<void(int64_t task, int worker, bool is_first)>;
  void run(int64_t tasks, const Task& task);

 private:
  static constexpr size_t apart = 128;  // bytes, so that no two share a pair of cache lines

  struct Span {
    uint32_t next, end;
  };
  struct alignas(apart) Share {
    alignas(sizeof(Span)) std::atomic<Span> left;
    uint32_t last_job = 0;  // that its worker took part in
  };

  void serve(int worker);
  void work(int worker);

  std::vector<Share> shares_;
  alignas(apart) std::atomic<uint32_t> signal_ = 0;
  uint32_t job_ = 0;
  const Task* task_ = nullptr;
  std::atomic<bool> is_closing_ = false;
  alignas(apart) std::atomic<int64_t> unfinished_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace sx::cpu
