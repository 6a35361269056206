// Prints this machine's f32 multiply-add ceiling over the given number of threads. AVX-512 BF16
// doubles it for bf16.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

#if defined(__AVX512F__)
constexpr int lanes = 16, chain_count = 24;
#elif defined(__AVX__)
constexpr int lanes = 8, chain_count = 12;
#else
constexpr int lanes = 4, chain_count = 24;
#endif
using Vector = float __attribute__((vector_size(4 * lanes)));
constexpr long rounds = 50'000'000;

float spin(float seed) {
  std::array<Vector, chain_count> chains{};
#pragma GCC unroll 24
  for (int i = 0; i < chain_count; ++i) chains[i] += seed * float(i);
  for (long round = 0; round < rounds; ++round) {
#pragma GCC unroll 24
    for (Vector& chain : chains) chain = chain * seed + 1.0F;
  }
  Vector total{};
#pragma GCC unroll 24
  for (const Vector& chain : chains) total += chain;
  return total[0];
}

}  // namespace

int main(int argc, char** argv) {
  using Clock = std::chrono::steady_clock;
  const int count = argc > 1 ? std::stoi(argv[1]) : 1;
  std::chrono::duration<double> best = std::chrono::hours(1);
  std::atomic<float> kept = 0;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const auto start = Clock::now();
    std::vector<std::jthread> threads(count);
    for (auto& thread : threads)
      thread = std::jthread([&] { kept += spin(0.5F / float(argc + attempt)); });
    threads.clear();
    best = std::min<decltype(best)>(best, Clock::now() - start);
  }
  std::printf("ceiling: %.0f GFLOP/s\n",
              2.0 * lanes * chain_count * rounds * count / best.count() / 1e9);
}
