#include "tests/manual/page.hpp"

#include <cmath>
#include <regex>
#include <sstream>

#include "tests/support/scratch.hpp"

namespace sx::test {
namespace {

// Takes "12.5" from the start of `text`, if it is there.
std::string_view take_decimal(std::string_view& text) {
  const size_t point = text.find_first_not_of("0123456789");
  if (point == 0 || point == std::string_view::npos || text[point] != '.') return {};
  const std::string_view decimal = text.substr(0, text.find_first_not_of("0123456789", point + 1));
  if (decimal.ends_with('.')) return {};
  text.remove_prefix(decimal.size());
  return decimal;
}

bool is_near(std::string_view actual, std::string_view shown) {
  const double last_digit = std::pow(0.1, shown.size() - shown.find('.') - 1);
  const double value = std::stod(std::string(shown));
  return !actual.empty() &&
         std::abs(std::stod(std::string(actual)) - value) <= 1.5 * last_digit + 1e-3 * value;
}

bool fits(std::string_view actual, std::string_view shown) {
  while (!shown.empty()) {
    if (shown.starts_with("\n...\n")) {
      for (size_t at = 0; at < actual.size(); at = actual.find('\n', at + 1)) {
        if (actual[0] == '\n' && fits(actual.substr(at), shown.substr(4))) return true;
      }
      return false;
    }
    if (shown.starts_with("...")) {
      for (size_t at = 0; at <= std::min(actual.find('\n'), actual.size()); ++at) {
        if (fits(actual.substr(at), shown.substr(3))) return true;
      }
      return false;
    }
    if (const std::string_view decimal = take_decimal(shown); !decimal.empty()) {
      if (!is_near(take_decimal(actual), decimal)) return false;
      continue;
    }
    if (!actual.starts_with(shown[0])) return false;
    actual.remove_prefix(1);
    shown.remove_prefix(1);
  }
  return actual.empty();
}

}  // namespace

Page::Page(const std::string& path_in_source) {
  bool is_in_block = false;
  int number = 0;
  for (const std::string& line : lines_of(read_file(SEXPGPU_SOURCE_FOLDER "/" + path_in_source))) {
    ++number;
    if (!line.starts_with("```")) {
      (is_in_block ? blocks.back().text : prose) += line + '\n';
      continue;
    }
    is_in_block = !is_in_block;
    if (is_in_block)
      blocks.push_back({path_in_source + ':' + std::to_string(number), line.substr(3), ""});
  }
}

std::vector<std::string> page_paths() {
  std::vector<std::string> paths{"README.md", "CONTRIBUTING.md"};
  for (const std::string& name : names_in(SEXPGPU_SOURCE_FOLDER "/docs")) {
    if (name.ends_with(".md")) paths.push_back("docs/" + name);
  }
  return paths;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::istringstream stream(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::vector<std::string> matches_of(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern, std::regex::multiline);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

bool is_shown_by(const std::string& actual, const std::string& shown) {
  return fits('\n' + actual, '\n' + shown);
}

}  // namespace sx::test
