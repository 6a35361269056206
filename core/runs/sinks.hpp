// The places that metrics are written to.
#pragma once

#include <memory>
#include <optional>

#include "core/runs/metrics_log.hpp"

namespace sx::runs {

class Sinks {
 public:
  // Naming a destination again changes nothing.
  void open(const sx_sink& sink, const std::filesystem::path& destination);

  // Adds the run's own log, cut back to `step`, and gives the sinks all that it still holds.
  MetricsLog& open_log(const std::filesystem::path& path, int64_t step);

  // Gives the sinks all that a run's log holds, for good.
  void replay(const std::filesystem::path& log);

  // Lines reach their files when `now`, in seconds, is a moment past the last time that they did.
  void write(int64_t step, const Metrics& metrics, double now);
  void flush();

  // Until this, closing puts back whatever the sinks replaced.
  void commit();

 private:
  struct Open {
    const sx_sink* sink;
    std::filesystem::path destination;
    std::unique_ptr<sx_writer, void (*)(sx_writer*)> writer;
  };

  std::vector<Open> open_;
  std::unique_ptr<MetricsLog> log_;
  std::vector<const char*> names_;
  std::vector<double> values_;
  double next_flush_ = 0;
};

}  // namespace sx::runs
