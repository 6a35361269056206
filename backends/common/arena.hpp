// Places a plan's temporary buffers in one arena.
#pragma once

#include "backends/common/plan.hpp"

namespace sx::backend {

inline constexpr int64_t buffer_alignment = 256;

// Buffers that are never alive together share memory, and a sweep may store over what it has just
// read. Sets their offsets and the arenas' sizes.
void place_buffers(Plan& plan);

}  // namespace sx::backend
