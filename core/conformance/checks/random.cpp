// SEXPGPU_RANDOM_GRAPHS sets how many graphs are tried, and SEXPGPU_RANDOM_SEED the first seed.
#include <fmt/core.h>

#include <cstdlib>

#include "core/conformance/checks/checks.hpp"
#include "core/conformance/random_graph.hpp"

namespace sx::conformance {
namespace {

int64_t setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoll(text);
}

void random_graphs(const Target& device) {
  const int64_t first = setting("SEXPGPU_RANDOM_SEED", 1);
  const int64_t end = first + setting("SEXPGPU_RANDOM_GRAPHS", 120);
  for (int64_t seed = first; seed < end; ++seed) {
    Case c(seed);
    add_random_graph(c);
    const std::string mismatches = c.mismatches(device);
    expect(mismatches.empty(), fmt::format("SEXPGPU_RANDOM_SEED={}\n{}", seed, mismatches));
  }
}

constexpr Check table[] = {{"random graphs", random_graphs}};

}  // namespace

std::span<const Check> random_checks() { return table; }

}  // namespace sx::conformance
