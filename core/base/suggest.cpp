#include "core/base/suggest.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

namespace sx {
namespace {

// Case, and the choice between `_` and `-`, are habits from other languages, not typing errors.
bool alike(char a, char b) {
  const auto plain = [](unsigned char c) { return c == '_' ? '-' : std::tolower(c); };
  return plain(a) == plain(b);
}

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> last(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(last);
    last.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replacement = last[j - 1] + (alike(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, replacement});
      if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) && alike(a[i - 2], b[j - 1])) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string did_you_mean(std::string_view word, const std::vector<std::string>& known) {
  const std::string* nearest = nullptr;
  size_t too_far = std::min<size_t>((word.size() + 1) / 3, 3) + 1;
  for (const std::string& name : known) {
    const auto [shorter, longer] = std::minmax({name.size(), word.size()});
    if (name == word || longer - shorter >= too_far) continue;
    if (const size_t distance = edit_distance(word, name); distance < too_far) {
      nearest = &name;
      too_far = distance;
    }
  }
  return nearest == nullptr ? "" : "; did you mean `" + *nearest + "`?";
}

std::string nearest_or_all(std::string_view word, const std::vector<std::string>& known) {
  const std::string hint = did_you_mean(word, known);
  return hint.empty() && !known.empty() ? fmt::format("; found: {}", fmt::join(known, ", ")) : hint;
}

}  // namespace sx
