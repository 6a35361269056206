#include "support/metrics_line.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace sx::support {
namespace {

template <class Number>
void append_digits(std::string& text, Number number) {
  std::array<char, 32> digits;
  text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

}  // namespace

void append_number(std::string& text, double value) {
  // The shortest form of a million would be 1e+06.
  if (value == std::trunc(value) && std::abs(value) < 0x1p53) {
    append_digits(text, int64_t(value));
  } else {
    append_digits(text, value);
  }
}

void append_metrics_line(std::string& text, const sx_metrics& metrics) {
  text += R"({"step": )";
  append_digits(text, metrics.step);
  for (uint32_t i = 0; i < metrics.count; ++i) {
    text += ", \"";
    for (const char letter : std::string_view(metrics.names[i])) {
      if (letter == '"' || letter == '\\') text += '\\';
      text += letter;
    }
    text += "\": ";
    if (std::isfinite(metrics.values[i])) {
      append_number(text, metrics.values[i]);
    } else {
      text += "null";
    }
  }
  text += "}\n";
}

}  // namespace sx::support
