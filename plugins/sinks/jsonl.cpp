// "jsonl": a JSON object on a line for each step and each evaluation.
#include <sexpgpu/plugin.hpp>
#include <sexpgpu/sink.hpp>
#include <utility>

#include "plugins/sinks/replacement.hpp"
#include "support/metrics_line.hpp"

namespace {

constexpr std::string_view line_start = R"({"step": )";

bool holds_metrics(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  return line.starts_with(line_start) && line.find(R"("train/loss": )") != std::string_view::npos;
}

class JsonlWriter {
 public:
  explicit JsonlWriter(const char* path) : file_(path, holds_metrics) {}

  void write(const sx_metrics& metrics) { sx::support::append_metrics_line(pending_, metrics); }
  void flush() { file_.write(std::exchange(pending_, {})); }
  void commit() { file_.commit(); }

 private:
  sx::sinks::Replacement file_;
  std::string pending_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_sink<JsonlWriter>("jsonl")); });
}
