// The fixture of tests that every back end must pass: TEST_P(BackendTest, Name).
#pragma once

#include <gtest/gtest.h>

#include "tests/backends/case.hpp"

namespace sx::test {

inline constexpr std::array all_dtypes{SX_F32, SX_BF16, SX_I32, SX_I64, SX_U8, SX_BOOL};
inline constexpr std::array number_dtypes{SX_F32, SX_BF16, SX_I32, SX_I64, SX_U8};

class BackendTest : public testing::TestWithParam<std::string> {
 protected:
  static const std::string& device() { return GetParam(); }

  static void expect_agreement(const Case& c, size_t state_count = 0) {
    const std::string mismatches = c.mismatches(device(), state_count);
    EXPECT_TRUE(mismatches.empty()) << mismatches;
  }
};

}  // namespace sx::test
