/* Plain C, which knows nothing of sexpgpu. */
#include <math.h>
#include <stdint.h>

int table[4];

void softplus(const float* x, float* y, int64_t n, float beta) {
  for (int64_t i = 0; i < n; ++i) y[i] = log1pf(expf(beta * x[i])) / beta;
}

void add_scaled(int n, double scale, const float* x, float* y) {
  for (int i = 0; i < n; ++i) y[i] += (float)scale * x[i];
}

int tally(const int32_t* ids, int n, int32_t* counts, int64_t* total) {
  for (int i = 0; i < n; ++i) {
    if (ids[i] > 3) return 22;
    ++counts[ids[i]];
    *total += ids[i];
  }
  return 0;
}

void truncated(double x, int64_t* y) { *y = (int64_t)x; }
