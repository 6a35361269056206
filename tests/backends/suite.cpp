#include "tests/backends/suite.hpp"

#include <cstdlib>

namespace sx::test {
namespace {

std::string device_under_test() {
  const char* chosen = std::getenv("SEXPGPU_TEST_DEVICE");
  return chosen == nullptr ? "cpu" : chosen;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Device, BackendTest, testing::Values(device_under_test()));

}  // namespace sx::test
