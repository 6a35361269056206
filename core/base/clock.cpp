#include "core/base/clock.hpp"

#include <fmt/core.h>

#include <chrono>
#include <ctime>

namespace sx {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

// The processor time used before this runs is what it took to load the program.
const auto process_start = Clock::now() - Seconds(double(std::clock()) / CLOCKS_PER_SEC);

}  // namespace

double elapsed_seconds() {
  return Seconds(std::chrono::floor<std::chrono::microseconds>(Clock::now() - process_start))
      .count();
}

void Phases::finish(const std::string& name) {
  const double now = elapsed_seconds();
  seconds_.emplace_back(name, now - std::exchange(last_end_, now));
}

std::string Phases::table() const {
  std::string text = fmt::format("{:>10}  phase\n", "ms");
  for (const auto& [name, seconds] : seconds_) {
    text += fmt::format("{:10.2f}  {}\n", seconds * 1e3, name);
  }
  return text;
}

}  // namespace sx
