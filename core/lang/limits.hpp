// Bounds that turn a runaway program into an error rather than a crash or a hang.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sx::lang::limits {

inline constexpr size_t file_bytes = size_t{16} << 20;
inline constexpr int nesting = 200;                    // of lists
inline constexpr int recursion = 4'000;                // forms and calls in progress
inline constexpr size_t work = 20'000'000;             // forms evaluated and values made
inline constexpr size_t nodes = 1'000'000;             // in the traced graph
inline constexpr int64_t elements = int64_t{1} << 40;  // of one tensor

}  // namespace sx::lang::limits
