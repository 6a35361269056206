// "csv": a row for each step and each evaluation, and a column for each metric.
#include <algorithm>
#include <cmath>
#include <sexpgpu/plugin.hpp>
#include <sexpgpu/sink.hpp>
#include <span>
#include <utility>

#include "plugins/sinks/replacement.hpp"
#include "support/metrics_line.hpp"

namespace {

bool holds_metrics(std::string_view start) { return start.starts_with("step,train/loss"); }

std::string as_cell(std::string_view name) {
  if (name.find_first_of(",\"\r\n") == std::string_view::npos) return std::string(name);
  std::string cell = "\"";
  for (const char letter : name) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

class CsvWriter {
 public:
  explicit CsvWriter(const char* path) : file_(path, holds_metrics) {}

  void write(const sx_metrics& metrics) {
    const std::span names(metrics.names, metrics.count);
    add_columns(names);
    pending_ += std::to_string(metrics.step);
    for (const std::string& column : columns_) {
      pending_ += ',';
      const auto name = std::find(names.begin(), names.end(), column);
      if (name == names.end()) continue;
      if (const double value = metrics.values[name - names.begin()]; std::isfinite(value)) {
        sx::support::append_number(pending_, value);
      } else {
        pending_ += "nan";
      }
    }
    pending_ += '\n';
  }

  void flush() { file_.write(std::exchange(pending_, {})); }
  void commit() { file_.commit(); }

 private:
  // The first evaluation brings columns that the rows before it must have too.
  void add_columns(std::span<const char* const> names) {
    const size_t columns_before = columns_.size();
    const size_t header_before = header_.size();
    for (const char* name : names) {
      if (std::find(columns_.begin(), columns_.end(), name) != columns_.end()) continue;
      columns_.emplace_back(name);
      header_ += ',' + as_cell(name);
    }
    if (columns_.size() == columns_before) return;
    const auto widen = [&](std::string_view earlier) {
      std::string text = header_;
      for (size_t i = header_before; i < earlier.size(); ++i) {
        if (earlier[i] == '\n' && i > header_before)
          text.append(columns_.size() - columns_before, ',');
        text += earlier[i];
      }
      return text;
    };
    if (columns_before > 0) flush();
    if (columns_before == 0 || !file_.rewrite(widen)) pending_ += header_ + '\n';
  }

  sx::sinks::Replacement file_;
  std::vector<std::string> columns_;
  std::string header_ = "step";
  std::string pending_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_sink<CsvWriter>("csv")); });
}
