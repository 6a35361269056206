// Draws a token from logits.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace sx::sample {

struct Choice {
  double temperature = 1;  // 0 takes the likeliest, and of equals the first
  std::optional<int64_t> top_k;
  int64_t seed = 0;
};

// A pure function of its arguments; `draw` counts the tokens chosen so far.
int32_t choose(std::span<const float> logits, const Choice& choice, int64_t draw);

}  // namespace sx::sample
