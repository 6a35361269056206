#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"
#include "core/cli/command_line.hpp"
#include "core/report/chart.hpp"
#include "core/runs/metrics_log.hpp"

namespace sx::cli {
namespace {

namespace fs = std::filesystem;

using report::Chart;
using Charts = std::map<std::string, Chart>;

Charts read_charts(const std::vector<std::string>& runs) {
  Charts charts;
  for (size_t i = 0; i < runs.size(); ++i) {
    const fs::path run = runs[i];
    const fs::path file = is_directory(run) ? run / "metrics.jsonl" : run;
    bool has_metrics = false;
    runs::read_metrics(file, [&](int64_t step, const runs::Metrics& metrics) {
      for (const auto& [name, value] : metrics) {
        Chart& chart = charts[name];
        if (chart.curves.empty())
          chart = {name, std::vector<std::vector<report::Point>>(runs.size())};
        chart.curves[i].push_back({double(step), value});
        has_metrics = true;
      }
    });
    if (!has_metrics) throw Error(file.string() + " holds no metrics");
  }
  return charts;
}

// The losses, then all else but clocks and counters.
std::vector<std::string> usual_metrics(const std::vector<std::string>& known) {
  std::vector<std::string> names;
  for (const std::string& name : known) {
    if (!name.starts_with("time/") && !name.starts_with("counter/")) names.push_back(name);
  }
  for (const char* first : {"eval/loss", "train/loss"}) {
    std::ranges::stable_partition(names, [&](const std::string& name) { return name == first; });
  }
  return names.empty() ? known : names;
}

class Plot : public Command {
  void declare(Flags& flags) override {
    flags.repeated("RUN", runs_, "", "A run's folder, or a JSONL file of metrics");
    flags.required("-o,--out", out_, "FILE.svg", "Where to write the picture");
    flags.repeated("--metric", metrics_, "NAME", "Draw only this; may be repeated");
    flags.toggle("--log", is_logarithmic_, "Draw the values on a logarithmic axis");
  }

  int execute() override {
    if (runs_.empty()) throw UsageError("RUN is required");
    if (!out_.ends_with(".svg"))
      throw UsageError("-o takes a name that ends in .svg, not `" + out_ + "`");
    const Charts all = read_charts(runs_);
    std::vector<std::string> known;
    for (const auto& [name, chart] : all) known.push_back(name);

    std::vector<Chart> charts;
    for (const std::string& name : metrics_.empty() ? usual_metrics(known) : metrics_) {
      if (!all.contains(name)) {
        throw Error(fmt::format("no run has the metric `{}`{}", name, nearest_or_all(name, known)));
      }
      charts.push_back(all.at(name));
    }
    support::create_folder(std::filesystem::path(out_).parent_path());
    support::AtomicFile file(out_);
    file.write(report::draw_charts(runs_, charts, is_logarithmic_));
    file.commit();
    return 0;
  }

  std::vector<std::string> runs_;
  std::string out_;
  std::vector<std::string> metrics_;
  bool is_logarithmic_ = false;
};

const bool has_plot =
    register_command("plot", "Draw the metrics of one or several runs", std::make_unique<Plot>());

}  // namespace
}  // namespace sx::cli
