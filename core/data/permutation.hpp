// A random permutation of 0..size-1 that is computed index by index, and so takes no memory.
#pragma once

#include <algorithm>
#include <sexpgpu/numeric.hpp>
#include <utility>

namespace sx::data {

// A Feistel network permutes the next power of 4, and is applied again until the result is in range
// (Black and Rogaway's cycle walking).
class Permutation {
 public:
  Permutation(int64_t size, int64_t key)
      : size_(size),
        key_(key),
        half_bits_(std::max(least_half_bits, (int(std::bit_width(uint64_t(size))) + 1) / 2)) {}

  int64_t operator()(int64_t index) const {
    do {
      index = scramble(index);
    } while (index >= size_);
    return index;
  }

 private:
  static constexpr int rounds = 6;
  static constexpr int least_half_bits = 3;  // narrower halves favour some orders

  int64_t scramble(int64_t index) const {
    const int64_t mask = (int64_t{1} << half_bits_) - 1;
    int64_t left = index >> half_bits_;
    int64_t right = index & mask;
    for (int round = 0; round < rounds; ++round) {
      left = std::exchange(right, left ^ (random_bits(key_, right * rounds + round) & mask));
    }
    return left << half_bits_ | right;
  }

  int64_t size_;
  int64_t key_;
  int half_bits_;
};

}  // namespace sx::data
