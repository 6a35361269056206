#include "core/sample/choose.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sexpgpu/numeric.hpp>
#include <vector>

#include "core/base/error.hpp"

namespace sx::sample {
namespace {

std::vector<int32_t> likeliest(std::span<const float> logits, std::optional<int64_t> count) {
  std::vector<int32_t> ids(logits.size());
  std::iota(ids.begin(), ids.end(), 0);
  if (!count || *count >= std::ssize(ids)) return ids;
  std::ranges::partial_sort(ids, ids.begin() + *count, [&](int32_t a, int32_t b) {
    return logits[a] > logits[b] || (logits[a] == logits[b] && a < b);
  });
  ids.resize(*count);
  return ids;
}

}  // namespace

int32_t choose(std::span<const float> logits, const Choice& choice, int64_t draw) {
  const auto best = std::ranges::max_element(logits);
  if (!std::isfinite(*best) || std::ranges::any_of(logits, [](float x) { return std::isnan(x); })) {
    throw Error("the model's logits are not finite");
  }
  if (choice.temperature == 0) return int32_t(best - logits.begin());

  const std::vector<int32_t> ids = likeliest(logits, choice.top_k);
  std::vector<double> totals;
  totals.reserve(ids.size());
  double total = 0;
  for (const int32_t id : ids) {
    totals.push_back(total += std::exp((double(logits[id]) - *best) / choice.temperature));
  }
  // 53 of the 63 bits, so that the share stays below 1.
  const double share =
      std::ldexp(double(random_bits(random_bits(choice.seed, 0), draw) >> 10), -53);
  return ids.at(std::ranges::upper_bound(totals, share * total) - totals.begin());
}

}  // namespace sx::sample
