#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

__attribute__((visibility("default"))) float vendor_dot(int64_t count, const float* a,
                                                        int64_t a_stride, const float* b,
                                                        int64_t b_stride);

#ifdef __cplusplus
}
#endif
