// y = A x for a row-major n by n matrix. A row is summed in STEPS independent SIMD vectors.
#include "simd.hpp"

extern "C" void matvec(const int& size, const double* a, const double* x, double* y) {
  const long n = size;
#pragma omp parallel for
  for (long row = 0; row < n; ++row) {
    Simd sums[STEPS] = {};
    for (long j = 0; j < n; j += STEPS * LANES) {
#pragma GCC unroll 8
      for (int v = 0; v < STEPS; ++v) {
        sums[v] += load(a + row * n + j + v * LANES) * load(x + j + v * LANES);
      }
    }
    for (int v = 1; v < STEPS; ++v) sums[0] += sums[v];
    y[row] = 0;
    for (int lane = 0; lane < LANES; ++lane) y[row] += sums[0][lane];
  }
}
