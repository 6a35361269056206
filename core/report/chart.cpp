#include "core/report/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"

namespace sx::report {
namespace {

// In pixels: a chart's frame, the room around it, and a line of the legend.
constexpr int width = 420, height = 240;
constexpr int left = 70, right = 30, above = 40, below = 44;
constexpr int legend_line = 20;

// Okabe and Ito's colours, which stay apart for colour-blind readers. Later curves are dashed.
std::string stroke(size_t curve) {
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#000"};
  const size_t round = curve / colours.size();
  return fmt::format(R"(stroke="{}"{})", colours[curve % colours.size()],
                     round > 0 ? fmt::format(R"( stroke-dasharray="{} 4")", 4 * round) : "");
}

std::string text_at(double x, double y, std::string_view anchor, const std::string& words) {
  std::string escaped;
  for (const char letter : as_valid_utf8(words)) {
    if (letter == '<' || letter == '>' || letter == '&') {
      escaped += fmt::format("&#{};", int(letter));
    } else {
      escaped += uint8_t(letter) < ' ' ? ' ' : letter;
    }
  }
  // XML has no way to write these two.
  for (const std::string_view barred : {"\uFFFE", "\uFFFF"}) {
    for (size_t at = 0; (at = escaped.find(barred, at)) != std::string::npos;)
      escaped.replace(at, barred.size(), "\uFFFD");
  }
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     escaped);
}

class Axis {
 public:
  explicit Axis(bool is_logarithmic) : is_logarithmic_(is_logarithmic) {}

  bool can_show(double value) const { return std::isfinite(scaled(value)); }

  void include(double value) {
    least_ = std::min(least_, scaled(value));
    most_ = std::max(most_, scaled(value));
  }

  // Gives the axis a length, and a margin of `share` of that at each end.
  void widen(double share) {
    if (least_ > most_) least_ = most_ = 0;
    const double size = std::max(std::abs(least_), std::abs(most_));
    const bool is_flat = most_ - least_ <= size * 1e-9;
    const double margin = !is_flat ? share * (most_ - least_) : size > 0 ? size / 2 : 1;
    least_ -= margin;
    most_ += margin;
  }

  // From 0 to 1.
  double position(double value) const { return (scaled(value) - least_) / (most_ - least_); }

  // A few round values, no closer than `finest`.
  std::vector<double> ticks(double finest) const {
    if (!is_logarithmic_) return round_values(least_, most_, finest);
    if (most_ - least_ < 1) return round_values(std::pow(10, least_), std::pow(10, most_), finest);
    std::vector<double> values;
    const bool is_short = most_ - least_ < 3;
    for (const double power : round_values(std::floor(least_), most_, 1)) {
      for (const double digit : {1, 2, 5}) {
        const double value = digit * std::pow(10, power);
        if ((digit == 1 || is_short) && position(value) >= 0 && position(value) <= 1)
          values.push_back(value);
      }
    }
    return values;
  }

 private:
  double scaled(double value) const { return is_logarithmic_ ? std::log10(value) : value; }

  static std::vector<double> round_values(double from, double to, double finest) {
    constexpr int most_gaps = 6;
    const double least_gap = std::max((to - from) / most_gaps, finest);
    const double power = std::pow(10, std::floor(std::log10(least_gap)));
    const double digit = least_gap / power;
    const double gap = power * (digit <= 1 ? 1 : digit <= 2 ? 2 : digit <= 5 ? 5 : 10);
    std::vector<double> values;
    for (int i = 0; i <= most_gaps; ++i) {
      const double value = (std::ceil(from / gap) + i) * gap;
      if (value <= to) values.push_back(value);
    }
    return values;
  }

  bool is_logarithmic_;
  double least_ = INFINITY;
  double most_ = -least_;
};

// Keeps the lowest and the highest point of each column of pixels, so that no spike is lost.
std::string path_data(const std::vector<Point>& curve, const Axis& x, const Axis& y) {
  const auto column = [&](const Point& point) { return int(x.position(point.step) * width); };
  std::string data;
  bool is_joined = false;
  for (auto first = curve.begin(); first != curve.end();) {
    const auto end = std::find_if(first, curve.end(), [&](const Point& point) {
      return !y.can_show(point.value) || column(point) != column(*first);
    });
    if (end == first) {
      is_joined = false;
      ++first;
      continue;
    }
    const auto [low, high] = std::ranges::minmax_element(first, end, {}, &Point::value);
    for (const auto point : {std::min(low, high), std::max(low, high)}) {
      // A lone point is drawn twice, which makes a dot.
      data += fmt::format("{}{:.1f},{:.1f} ", is_joined ? 'L' : 'M',
                          x.position(point->step) * width, (1 - y.position(point->value)) * height);
      if (std::exchange(is_joined, true) && low == high) break;
    }
    first = end;
  }
  return data;
}

std::string draw(const Chart& chart, bool is_logarithmic) {
  Axis x(false);
  Axis y(is_logarithmic);
  x.include(0);
  for (const std::vector<Point>& curve : chart.curves) {
    for (const Point& point : curve) {
      x.include(point.step);
      if (y.can_show(point.value)) y.include(point.value);
    }
  }
  x.widen(0);
  y.widen(0.05);

  std::string svg = text_at(width / 2.0, -10, "middle", chart.title) +
                    text_at(width / 2.0, height + 34, "middle", "step");
  std::string grid;
  for (const double tick : x.ticks(1)) {
    grid += fmt::format("M{:.1f},0v{}", x.position(tick) * width, height);
    svg += text_at(x.position(tick) * width, height + 17, "middle", fmt::format("{:.0f}", tick));
  }
  for (const double tick : y.ticks(0)) {
    grid += fmt::format("M0,{:.1f}h{}", (1 - y.position(tick)) * height, width);
    svg +=
        text_at(-6, (1 - y.position(tick)) * height + 4, "end", fmt::format("{:.7g}", tick + 0.0));
  }
  svg += fmt::format(
      "<path d=\"{}\" stroke=\"#e4e4e4\"/>\n"
      "<rect width=\"{}\" height=\"{}\" fill=\"none\" stroke=\"#888\"/>\n",
      grid, width, height);
  for (size_t i = 0; i < chart.curves.size(); ++i) {
    const std::vector<Point>& curve = chart.curves[i];
    if (curve.empty()) continue;
    svg += fmt::format("<path d=\"{}\" fill=\"none\" {} stroke-width=\"{}\"/>\n",
                       path_data(curve, x, y), stroke(i), curve.size() == 1 ? 6 : 1.5);
  }
  return svg;
}

}  // namespace

std::string draw_charts(const std::vector<std::string>& labels, const std::vector<Chart>& charts,
                        bool is_logarithmic) {
  constexpr size_t cell_width = left + width + right;
  constexpr size_t cell_height = above + height + below;
  const size_t columns = std::min<size_t>(charts.size(), 2);
  const size_t rows = (charts.size() + columns - 1) / columns;
  const size_t legend_height = legend_line * labels.size();
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="12" stroke-linecap="round" stroke-linejoin="round">)"
      "\n<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n",
      columns * cell_width, legend_height + rows * cell_height);
  for (size_t i = 0; i < labels.size(); ++i) {
    const double y = legend_line * double(i + 1);
    svg += fmt::format("<path d=\"M{},{}h24\" {} stroke-width=\"2\"/>\n", left, y - 4, stroke(i));
    svg += text_at(left + 32, y, "start", labels[i]);
  }
  for (size_t i = 0; i < charts.size(); ++i) {
    svg += fmt::format(
        "<g transform=\"translate({},{})\">\n{}</g>\n", i % columns * cell_width + left,
        legend_height + i / columns * cell_height + above, draw(charts[i], is_logarithmic));
  }
  return svg + "</svg>\n";
}

}  // namespace sx::report
