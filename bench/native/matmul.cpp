// C = A B by blocks. A thread takes BM by BN of C, and packs BK rows of B into the order in which
// the innermost kernel reads them. That kernel keeps TM rows of two vectors in registers, and asks
// for a part of the next rows of A.
#include "simd.hpp"

constexpr int width = 2 * LANES;

inline void multiply_panels(const double* left, const Simd (&right)[BK][2], double* c, long n,
                            int ahead, bool is_first) {
  Simd sums[TM][2] = {};
#pragma GCC unroll 16
  for (int i = 0; i < TM; ++i) {
    __builtin_prefetch(c + i * n, 1);
    __builtin_prefetch(left + (TM + i) * n + ahead, 0, 2);
  }
#pragma GCC unroll 4
  for (int k = 0; k < BK; ++k) {
#pragma GCC unroll 16
    for (int i = 0; i < TM; ++i) {
      sums[i][0] += left[i * n + k] * right[k][0];
      sums[i][1] += left[i * n + k] * right[k][1];
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < TM; ++i) {
#pragma GCC unroll 2
    for (int v = 0; v < 2; ++v) {
      double* out = c + i * n + v * LANES;
      store(out, is_first ? sums[i][v] : sums[i][v] + load(out));
    }
  }
}

extern "C" void matmul(const int& size, const double* a, const double* b, double* c) {
  const long n = size;
#pragma omp parallel for collapse(2)
  for (long row = 0; row < n; row += BM) {
    for (long column = 0; column < n; column += BN) {
      alignas(64) Simd right[BN / width][BK][2];
      for (long depth = 0; depth < n; depth += BK) {
        for (int k = 0; k < BK; ++k) {
          for (int v = 0; v < BN / LANES; ++v) {
            right[v / 2][k][v % 2] = load(b + (depth + k) * n + column + v * LANES);
          }
        }
        for (int i = 0; i < BM / TM; ++i) {
          for (int j = 0; j < BN / width; ++j) {
            multiply_panels(a + (row + i * TM) * n + depth, right[j],
                            c + (row + i * TM) * n + column + j * width, n, j * 8 % BK, depth == 0);
          }
        }
      }
    }
  }
}
