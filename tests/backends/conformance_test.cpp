// The suite that `sexpgpu plugins test` runs, on cpu or the device that SEXPGPU_TEST_DEVICE names.
#include <gtest/gtest.h>

#include <cstdlib>
#include <sstream>

#include "core/conformance/suite.hpp"

namespace sx::conformance {

std::ostream& operator<<(std::ostream& out, const Check& check) { return out << check.name; }

namespace {

class BackendTest : public testing::TestWithParam<Check> {};

TEST_P(BackendTest, Passes) {
  const char* chosen = std::getenv("SEXPGPU_TEST_DEVICE");
  EXPECT_NO_THROW(GetParam().run(chosen == nullptr ? "cpu" : chosen));
}

std::string in_camel_case(const testing::TestParamInfo<Check>& check) {
  std::istringstream words(check.param.name);
  std::string name;
  for (std::string word; words >> word;) name += char(std::toupper(word[0])) + word.substr(1);
  return name;
}

INSTANTIATE_TEST_SUITE_P(Device, BackendTest, testing::ValuesIn(device_checks()), in_camel_case);

}  // namespace
}  // namespace sx::conformance
