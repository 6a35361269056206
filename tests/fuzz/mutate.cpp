#include "tests/fuzz/mutate.hpp"

#include <array>
#include <cctype>
#include <random>
#include <set>

namespace sx::fuzz {
namespace {

// clang-format off
constexpr std::array extremes{
    "0", "1", "2", "3", "9", "-1", "-2", "0.5", "-0.0", "1e-320", "1e30", "1e308", "-1e308", "65536",
    "2147483647", "2147483648", "-2147483648", "4294967296", "1099511627776", "4611686018427387904",
    "9223372036854775807", "-9223372036854775808", "18446744073709551615",
    "[]", "[0]", "{}", "\"\"", "true", "nil", "null"};
// clang-format on

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != letters.npos;
}

// Every word and list that is in brackets, and the outermost lists too.
std::vector<std::string_view> parts_of(std::string_view text) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isgraph(uint8_t(text[at])) != 0 &&
           !is_one_of(text[at], "()[]{},");
  };
  std::vector<std::string_view> parts;
  std::vector<size_t> openers;
  for (size_t at = 0; at < text.size(); ++at) {
    const size_t start = at;
    if (is_one_of(text[at], "([{")) {
      openers.push_back(at);
    } else if (!openers.empty() && is_one_of(text[at], ")]}")) {
      parts.push_back(text.substr(openers.back(), at + 1 - openers.back()));
      openers.pop_back();
    } else if (!openers.empty() && is_in_word(at)) {
      while (is_in_word(at + 1) && !text.substr(start, at + 1 - start).ends_with("\":")) ++at;
      parts.push_back(text.substr(start, at + 1 - start));
    }
  }
  return parts;
}

}  // namespace

Mutator::Mutator(const std::vector<std::string>& samples) {
  std::set<std::string_view> parts;
  for (const std::string& sample : samples) {
    for (const std::string_view part : parts_of(sample)) parts.insert(part);
  }
  for (const std::string_view part : parts)
    (is_one_of(part[0], "([{") ? lists_ : words_).emplace_back(part);
}

std::optional<std::string> Mutator::mutate(std::string_view text, unsigned seed) const {
  const std::vector<std::string_view> parts = parts_of(text);
  if (parts.empty() || words_.empty() || lists_.empty()) return std::nullopt;
  std::minstd_rand random(seed);
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const std::string_view part = any(parts);
  const std::string own(part);
  const std::array<std::string, 9> replacements{"",
                                                any(extremes),
                                                any(extremes),
                                                any(words_),
                                                any(lists_),
                                                std::string(any(parts)),
                                                own + ' ' + any(words_),
                                                own + ", " + any(extremes),
                                                '(' + any(words_) + ' ' + own + ')'};
  return std::string(text).replace(part.data() - text.data(), part.size(), any(replacements));
}

}  // namespace sx::fuzz
