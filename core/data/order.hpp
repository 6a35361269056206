#pragma once
#include <cstdint>
namespace sx::data {
inline constexpr int64_t shuffle_buffer_bytes = int64_t{256} << 20;
}
