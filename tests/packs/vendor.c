/* Stands for a vendor's library, which a kernel pack links and a bundle must carry. */
#include "tests/packs/vendor.h"

float vendor_dot(int64_t count, const float* a, int64_t a_stride, const float* b,
                 int64_t b_stride) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += (double)a[i * a_stride] * b[i * b_stride];
  return (float)sum;
}
