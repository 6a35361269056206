// Places a plan's temporary buffers in one arena.
#pragma once

#include "backends/common/plan.hpp"

namespace sx::backend {

inline constexpr int64_t buffer_alignment = 256;

// Buffers that are never alive together share memory. Sets their offsets and the arena's size.
void place_buffers(Plan& plan);

}  // namespace sx::backend
