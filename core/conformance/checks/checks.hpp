// What the files of checks share.
#pragma once

#include "core/conformance/case.hpp"
#include "core/conformance/suite.hpp"

namespace sx::conformance {

inline constexpr std::array all_dtypes{SX_F32, SX_BF16, SX_I32, SX_I64, SX_U8, SX_BOOL};
inline constexpr std::array number_dtypes{SX_F32, SX_BF16, SX_I32, SX_I64, SX_U8};

inline void expect(bool holds, const std::string& otherwise) {
  if (!holds) throw Error(otherwise);
}

inline void expect_agreement(const Target& device, const Case& c, size_t state_count = 0) {
  const std::string mismatches = c.mismatches(device, state_count);
  expect(mismatches.empty(), mismatches);
}

std::span<const Check> pointwise_checks();
std::span<const Check> view_checks();
std::span<const Check> reduction_checks();
std::span<const Check> matmul_checks();
std::span<const Check> aligned_checks();
std::span<const Check> loop_checks();
std::span<const Check> state_checks();
std::span<const Check> attention_checks();
std::span<const Check> random_checks();

}  // namespace sx::conformance
