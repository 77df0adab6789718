// The moment transform, with MOMENTS moments of two vectors of energy groups in registers. The next
// zone's psi is fetched meanwhile.
#include "simd.hpp"

constexpr int width = 2 * LANES;
constexpr int tiles = M / MOMENTS * (G / width);
constexpr int lines = D * G / 8;

extern "C" void moments(const int& zones, const double* __restrict ell,
                        const double* __restrict psi, double* __restrict phi) {
#pragma omp parallel for
  for (long zone = 0; zone < zones; ++zone) {
    for (int tile = 0; tile < tiles; ++tile) {
      const int g = tile % (G / width) * width;
      const int m = tile / (G / width) * MOMENTS;
      const double* in = psi + zone * D * G + g;
      const double* next = psi + (zone + 1) * D * G + tile * lines / tiles * 8;
      double* out = phi + (zone * M + m) * G + g;
      Simd sums[MOMENTS][2] = {};
#pragma GCC unroll 8
      for (int i = 0; i < MOMENTS; ++i) __builtin_prefetch(out + i * G, 1);
      for (int first = 0; first < D; first += 4) {
        for (int line = 0; line < (4 * lines - 1) / (tiles * D) + 1; ++line, next += 8) {
          __builtin_prefetch(next, 0, 2);
        }
#pragma GCC unroll 4
        for (int d = first; d < first + 4; ++d) {
#pragma GCC unroll 8
          for (int i = 0; i < MOMENTS; ++i) {
            sums[i][0] += ell[(m + i) * D + d] * load(in + d * G);
            sums[i][1] += ell[(m + i) * D + d] * load(in + d * G + LANES);
          }
        }
      }
#pragma GCC unroll 8
      for (int i = 0; i < MOMENTS; ++i) {
        store(out + i * G, load(out + i * G) + sums[i][0]);
        store(out + i * G + LANES, load(out + i * G + LANES) + sums[i][1]);
      }
    }
  }
}
