// A dot product, as parts of BLOCK * STEPS entries, each summed in BLOCK independent lanes.
#include "simd.hpp"

extern "C" void dot_parts(const int& count, const double* x, const double* y, double* parts) {
#pragma omp parallel for
  for (long part = 0; part < count; ++part) {
    Simd sums[BLOCK / LANES] = {};
    for (long i = part * BLOCK * STEPS; i < (part + 1) * BLOCK * STEPS; i += BLOCK) {
#pragma GCC unroll 16
      for (int v = 0; v < BLOCK / LANES; ++v) {
        sums[v] += load(x + i + v * LANES) * load(y + i + v * LANES);
      }
    }
    double total = 0;
    for (int v = 0; v < BLOCK / LANES; ++v) {
      for (int lane = 0; lane < LANES; ++lane) total += sums[v][lane];
    }
    parts[part] = total;
  }
}

extern "C" void add_parts(const int& count, const double* parts, double* result) {
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < count; ++i) total += parts[i];
  *result = total;
}
