#include "core/runs/sinks.hpp"

#include "core/base/clock.hpp"
#include "core/host/call.hpp"

namespace sx::runs {
namespace {

// A system call for every step would show in the fastest runs.
constexpr double seconds_between_flushes = 0.1;

}  // namespace

void Sinks::open(const sx_sink& sink, const std::filesystem::path& destination) {
  for (const Open& it : open_) {
    std::error_code absent;
    if (it.sink == &sink && equivalent(it.destination, destination, absent)) return;
  }
  sx_writer* writer = nullptr;
  host::call(sink.open, destination.c_str(), &writer);
  open_.push_back({&sink, destination, {writer, sink.close}});
}

MetricsLog& Sinks::open_log(const std::filesystem::path& path, int64_t step) {
  auto log = std::make_unique<MetricsLog>(path, step);
  if (step > 0) replay(path);
  log_ = std::move(log);
  return *log_;
}

void Sinks::replay(const std::filesystem::path& log) {
  if (open_.empty()) return;
  read_metrics(
      log, [&](int64_t step, const Metrics& metrics) { write(step, metrics, elapsed_seconds()); });
  commit();  // what they replaced was only an earlier copy
}

void Sinks::write(int64_t step, const Metrics& metrics, double now) {
  names_.clear();
  values_.clear();
  for (const Metric& metric : metrics) {
    names_.push_back(metric.name.c_str());
    values_.push_back(metric.value);
  }
  const sx_metrics line{sizeof line, uint32_t(metrics.size()), step, names_.data(), values_.data()};
  if (log_) log_->write(line);
  for (const Open& it : open_) host::call(it.sink->write, it.writer.get(), &line);
  if (now < next_flush_) return;
  flush();
  next_flush_ = now + seconds_between_flushes;
}

void Sinks::flush() {
  if (log_) log_->flush();
  for (const Open& it : open_) host::call(it.sink->flush, it.writer.get());
}

void Sinks::commit() {
  flush();
  for (const Open& it : open_) host::call(it.sink->commit, it.writer.get());
}

}  // namespace sx::runs
