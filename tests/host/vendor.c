/* A vendor's library, which finds the one that it needs through $ORIGIN. */
#include <stdint.h>

void softplus(const float* x, float* y, int64_t n, float beta);

void vendor_softplus(const float* x, float* y, int64_t n) { softplus(x, y, n, 1); }
