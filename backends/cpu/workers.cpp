#include "backends/cpu/workers.hpp"

#include <chrono>
#include <utility>

namespace sx::cpu {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto time_awake = std::chrono::milliseconds(2);

// Spins for some microseconds, then lets any other thread have the core. True once `is_done`.
template <class Condition>
bool spin(const Condition& is_done) {
  for (int turn = 0; turn < 256; ++turn) {
    if (is_done()) return true;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#endif
  }
  std::this_thread::yield();
  return false;
}

// Results too small for a normal float become 0 while it lasts. Many processors are a hundred times
// slower on those, and an optimizer's moments for an unused weight would stay among them for good.
class FlushToZero {
#if defined(__x86_64__)
 public:
  FlushToZero() { __builtin_ia32_ldmxcsr(before_ | flush_bit); }
  FlushToZero(const FlushToZero&) = delete;
  ~FlushToZero() { __builtin_ia32_ldmxcsr(before_); }

 private:
  static constexpr unsigned flush_bit = 1U << 15;
  unsigned before_ = __builtin_ia32_stmxcsr();
#endif
};

}  // namespace

Workers::Workers(int count) : shares_(count) {
  for (int worker = 1; worker < count; ++worker)
    threads_.emplace_back([this, worker] { serve(worker); });
}

Workers::~Workers() {
  is_closing_ = true;
  ++signal_;
  signal_.notify_all();
}

void Workers::run(int64_t tasks, const Task& task) {
  [[maybe_unused]] const FlushToZero flushing;
  if (tasks == 1 || count() == 1) {
    for (int64_t number = 0; number < tasks; ++number) task(number, 0, number == 0);
    return;
  }
  ++job_;
  task_ = &task;
  unfinished_.store(tasks, std::memory_order_relaxed);
  for (int worker = 0; worker < count(); ++worker) {
    const Span span{uint32_t(tasks * worker / count()), uint32_t(tasks * (worker + 1) / count())};
    shares_[worker].left.store(span, std::memory_order_release);
  }
  ++signal_;
  signal_.notify_all();
  work(0);
  while (!spin([&] { return unfinished_.load(std::memory_order_acquire) == 0; })) {
  }
}

void Workers::serve(int worker) {
  [[maybe_unused]] const FlushToZero flushing;
  for (uint32_t seen = 0; !is_closing_;) {
    const auto bedtime = Clock::now() + time_awake;
    while (!spin([&] { return signal_ != seen; })) {
      if (Clock::now() > bedtime) signal_.wait(seen);
    }
    seen = signal_;
    work(worker);
  }
}

// The job is read only after a task is claimed, since it cannot change until that task is counted.
void Workers::work(int worker) {
  for (int distance = 0; distance < count(); ++distance) {
    std::atomic<Span>& left = shares_[(worker + distance) % count()].left;
    const bool is_own = distance == 0;
    int64_t finished = 0;
    for (Span span = left.load(); span.next < span.end;) {
      const Span after = is_own ? Span{span.next + 1, span.end} : Span{span.next, span.end - 1};
      if (!left.compare_exchange_weak(span, after)) continue;
      const bool is_first = std::exchange(shares_[worker].last_job, job_) != job_;
      (*task_)(is_own ? span.next : after.end, worker, is_first);
      ++finished;
      span = left.load();
    }
    if (finished != 0) unfinished_.fetch_sub(finished, std::memory_order_release);
  }
}

}  // namespace sx::cpu
