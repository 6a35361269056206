// Line charts as SVG.
#pragma once

#include <string>
#include <vector>

namespace sx::report {

struct Point {
  double step = 0;
  double value = 0;
};

struct Chart {
  std::string title;
  std::vector<std::vector<Point>> curves;  // one for each label, in the order of their steps
};

// The charts in a grid, under one legend. A value that the axis cannot show leaves a gap.
std::string draw_charts(const std::vector<std::string>& labels, const std::vector<Chart>& charts,
                        bool is_logarithmic);

}  // namespace sx::report
