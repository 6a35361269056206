// The arithmetic on which every back end agrees bit for bit.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

namespace sx {

// SX_RANDOM is output number `counter` of Steele, Lea and Flood's SplitMix64 seeded with `key`,
// less its lowest bit.
inline constexpr uint64_t random_increment = 0x9e3779b97f4a7c15;
inline constexpr uint64_t random_first_factor = 0xbf58476d1ce4e5b9;
inline constexpr uint64_t random_second_factor = 0x94d049bb133111eb;

constexpr int64_t random_bits(int64_t key, int64_t counter) {
  uint64_t bits = uint64_t(key) + (uint64_t(counter) + 1) * random_increment;
  bits = (bits ^ (bits >> 30)) * random_first_factor;
  bits = (bits ^ (bits >> 27)) * random_second_factor;
  return int64_t((bits ^ (bits >> 31)) >> 1);
}

constexpr float from_bf16(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

// Rounds to nearest, ties to even.
inline uint16_t to_bf16(float value) {
  if (std::isnan(value)) return 0x7fc0;
  const auto bits = std::bit_cast<uint32_t>(value);
  return uint16_t((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
}

}  // namespace sx
