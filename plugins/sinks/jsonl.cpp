// "jsonl": a JSON object on a line for each step and each evaluation.
#include <array>
#include <charconv>
#include <cmath>
#include <sexpgpu/plugin.hpp>
#include <sexpgpu/sink.hpp>
#include <utility>

#include "plugins/sinks/replacement.hpp"

namespace {

constexpr std::string_view line_start = R"({"step": )";

bool holds_metrics(std::string_view start) {
  const std::string_view line = start.substr(0, start.find('\n'));
  return line.starts_with(line_start) && line.find(R"("train/loss": )") != std::string_view::npos;
}

class JsonlWriter {
 public:
  explicit JsonlWriter(const char* path) : file_(path, holds_metrics) {}

  void write(const sx_metrics& metrics) {
    pending_ += line_start;
    append_digits(metrics.step);
    for (uint32_t i = 0; i < metrics.count; ++i) {
      pending_ += ", \"";
      append_escaped(metrics.names[i]);
      pending_ += "\": ";
      append_number(metrics.values[i]);
    }
    pending_ += "}\n";
  }

  void flush() { file_.write(std::exchange(pending_, {})); }
  void commit() { file_.commit(); }

 private:
  void append_escaped(std::string_view name) {
    for (const char letter : name) {
      if (letter == '"' || letter == '\\') pending_ += '\\';
      pending_ += letter;
    }
  }

  // Counts stay integers, where the shortest form of a million would be 1e+06.
  void append_number(double value) {
    if (!std::isfinite(value)) {
      pending_ += "null";
    } else if (value == std::trunc(value) && std::abs(value) < 0x1p53) {
      append_digits(int64_t(value));
    } else {
      append_digits(value);
    }
  }

  template <class Number>
  void append_digits(Number number) {
    std::array<char, 32> digits;
    pending_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  }

  sx::sinks::Replacement file_;
  std::string pending_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_sink<JsonlWriter>("jsonl")); });
}
