// SEXPGPU_RANDOM_GRAPHS sets how many graphs are tried, and SEXPGPU_RANDOM_SEED the first seed.
#include <cstdlib>

#include "tests/backends/random_graph.hpp"
#include "tests/backends/suite.hpp"

namespace sx::test {
namespace {

int64_t setting(const char* variable, int64_t otherwise) {
  const char* text = std::getenv(variable);
  return text == nullptr ? otherwise : std::stoll(text);
}

TEST_P(BackendTest, RandomGraphs) {
  const int64_t first = setting("SEXPGPU_RANDOM_SEED", 1);
  const int64_t end = first + setting("SEXPGPU_RANDOM_GRAPHS", 120);
  for (int64_t seed = first; seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE("SEXPGPU_RANDOM_SEED=" + std::to_string(seed));
    Case c(seed);
    add_random_graph(c);
    expect_agreement(c);
  }
}

}  // namespace
}  // namespace sx::test
