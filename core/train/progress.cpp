#include "core/train/progress.hpp"

#include <fmt/core.h>

#include <cmath>

namespace sx::train {
namespace {

constexpr double seconds_between_bars = 0.1;
constexpr double seconds_between_lines = 10;
constexpr int bar_width = 16;

constexpr const char* erase_line = "\r\033[K";
// A bar that wrapped in a narrow window could not be erased.
constexpr const char* stop_wrapping = "\033[?7l";
constexpr const char* resume_wrapping = "\033[?7h";

std::string repeated(const char* text, int count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

std::string rate_text(double steps_per_second) {
  if (steps_per_second < 1) return fmt::format("{:.1f} s/step", 1 / steps_per_second);
  return fmt::format("{:.{}f} steps/s", steps_per_second, steps_per_second < 100 ? 1 : 0);
}

}  // namespace

std::string duration_text(double seconds) {
  const int64_t whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

void Progress::step(const runs::Result& result, int64_t last_step, double now) {
  if (now < next_update_) return;
  next_update_ = now + (as_bar_ ? seconds_between_bars : seconds_between_lines);

  std::string text = fmt::format("step {}/{}  loss {:.4f}", result.steps, last_step, result.loss);
  if (first_step_ == 0) {
    first_step_ = result.steps;
    first_step_end_ = now;
  } else {
    const double rate = double(result.steps - first_step_) / (now - first_step_end_);
    text += fmt::format("  {}  {} left", rate_text(rate),
                        duration_text(double(last_step - result.steps) / rate));
  }
  if (!as_bar_) return note(text);
  put(fmt::format("{}{}{} {}{}", erase_line, stop_wrapping,
                  bar(double(result.steps) / double(last_step)), text, resume_wrapping));
  bar_is_shown_ = true;
}

void Progress::evaluation(int64_t step, const runs::Metrics& metrics) {
  std::string text = fmt::format("step {}", step);
  for (const auto& [name, value] : metrics) text += fmt::format("  {} {:.4f}", name, value);
  note(text);
}

void Progress::note(const std::string& line) {
  clear();
  put(line + '\n');
}

void Progress::clear() {
  if (bar_is_shown_) put(erase_line);
  bar_is_shown_ = false;
}

std::string Progress::bar(double fraction) const {
  const int filled = int(fraction * bar_width);
  const std::string done = repeated("█", filled);
  return (colour_ ? "\033[32m" + done + "\033[0m" : done) + repeated("░", bar_width - filled);
}

// Training goes on if nobody is reading any more.
void Progress::put(const std::string& text) {
  if (stream_ != nullptr) std::fputs(text.c_str(), stream_);
}

}  // namespace sx::train
