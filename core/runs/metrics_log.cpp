#include "core/runs/metrics_log.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "support/json.hpp"
#include "support/metrics_line.hpp"

namespace sx::runs {
namespace {

struct Line {
  int64_t step = 0;
  Metrics metrics;

  bool is_evaluation() const { return !metrics.empty() && metrics[0].name.starts_with("eval/"); }
};

std::optional<Line> parse(std::string_view text) {
  const auto json = support::parse_json<nlohmann::ordered_json>(text, false);
  if (!json.contains("step") || !json["step"].is_number_integer()) return std::nullopt;
  Line line{json["step"]};
  for (const auto& [name, value] : json.items()) {
    if (name == "step" || !(value.is_number() || value.is_null())) continue;
    line.metrics.push_back({name, value.is_null() ? NAN : value.get<double>()});
  }
  return line;
}

}  // namespace

void read_metrics(const std::filesystem::path& path,
                  const std::function<void(int64_t, const Metrics&)>& visit) {
  const support::MappedFile file(path);
  std::string_view rest = file.bytes();
  for (int64_t number = 1; !rest.empty(); ++number) {
    const size_t end = rest.find('\n');
    const std::string_view text = rest.substr(0, end);
    rest.remove_prefix(std::min(rest.size(), text.size() + 1));
    if (text.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    if (const auto line = parse(text)) {
      visit(line->step, line->metrics);
    } else if (end != std::string_view::npos || number == 1) {
      throw Error(
          fmt::format("{}, line {}: not a JSON object with a `step`", path.string(), number));
    }
  }
}

MetricsLog::MetricsLog(const std::filesystem::path& path, int64_t step)
    : file_(path, O_WRONLY | O_CREAT | O_APPEND) {
  const support::MappedFile earlier(path);
  const auto whole_lines = [](std::string_view text) {
    return text.substr(0, text.rfind('\n') + 1);
  };
  std::string_view kept = step > 0 ? whole_lines(earlier.bytes()) : "";
  while (!kept.empty()) {
    const std::string_view before = whole_lines(kept.substr(0, kept.size() - 1));
    const auto line = parse(kept.substr(before.size()));
    if (line && (line->step < step || (line->step == step && !line->is_evaluation()))) {
      kept_step_ = line->step;
      break;
    }
    kept = before;
  }
  size_ = kept.size();
  file_.truncate(size_);
}

void MetricsLog::write(const sx_metrics& metrics) {
  support::append_metrics_line(pending_, metrics);
}

void MetricsLog::flush() {
  try {
    file_.write(pending_);
  } catch (const std::system_error&) {
    file_.truncate(size_);
    throw;
  }
  size_ += pending_.size();
  pending_.clear();
}

void MetricsLog::sync() {
  flush();
  file_.sync();
}

}  // namespace sx::runs
