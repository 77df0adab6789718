// BK5 with SIMD lanes along the rows of an element, ROWS rows at a time so that their sums overlap.
// The next element's data is fetched meanwhile.
#include "simd.hpp"

constexpr int nodes = N * N * N;
constexpr int vectors = N / LANES;
using Cube = double[N][N][N];
using Matrix = double[N][N];
using Rows = Simd[ROWS][vectors];

/// Adds `matrix` applied along each axis of its own cube, for the rows from (j, k) on.
[[gnu::always_inline]] inline void contract(const Matrix& matrix, const Matrix& transposed, int j,
                                            int k, const Cube& r, const Cube& s, const Cube& t,
                                            Rows& along_r, Rows& along_s, Rows& along_t) {
#pragma GCC unroll 8
  for (int m = 0; m < N; ++m) {
#pragma GCC unroll 8
    for (int row = 0; row < ROWS; ++row) {
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) {
        along_r[row][v] += r[k][j + row][m] * load(&transposed[m][v * LANES]);
        along_s[row][v] += matrix[j + row][m] * load(&s[k][m][v * LANES]);
        along_t[row][v] += matrix[k][m] * load(&t[m][j + row][v * LANES]);
      }
    }
  }
}

extern "C" void bk5(const int& elements, const double* __restrict d, const double* __restrict g,
                    const double* __restrict x, double* __restrict y) {
  alignas(64) Matrix matrix, transposed;
  for (int i = 0; i < N * N; ++i) matrix[i / N][i % N] = transposed[i % N][i / N] = d[i];
#pragma omp parallel for
  for (long e = 0; e < elements; ++e) {
    const Cube& u = reinterpret_cast<const Cube*>(x)[e];
    alignas(64) Cube flux_r, flux_s, flux_t;
    // Each of the two sweeps asks for half of the next element, a cache line of each array a row.
    const auto fetch = [&](int row, int half, const double* last) {
      for (int c = 0; c < 3; ++c) {
        __builtin_prefetch(g + (e + 1) * 6 * nodes + (3 * (half * N * N + row) + c) * N, 0, 2);
      }
      __builtin_prefetch(last + (e + 1) * nodes + row * N, 0, 2);
    };
    for (int k = 0; k < N; ++k) {
      for (int j = 0; j < N; j += ROWS) {
        Rows r{}, s{}, t{};
        contract(matrix, transposed, j, k, u, u, u, r, s, t);
#pragma GCC unroll 8
        for (int row = 0; row < ROWS; ++row) {
          fetch(k * N + j + row, 0, x);
#pragma GCC unroll 8
          for (int v = 0; v < vectors; ++v) {
            const int i = v * LANES;
            const auto f = [&](int c) {
              return load(g + (e * 6 + c) * nodes + (k * N + j + row) * N + i);
            };
            store(&flux_r[k][j + row][i], f(0) * r[row][v] + f(1) * s[row][v] + f(2) * t[row][v]);
            store(&flux_s[k][j + row][i], f(1) * r[row][v] + f(3) * s[row][v] + f(4) * t[row][v]);
            store(&flux_t[k][j + row][i], f(2) * r[row][v] + f(4) * s[row][v] + f(5) * t[row][v]);
          }
        }
      }
    }
    for (int k = 0; k < N; ++k) {
      for (int j = 0; j < N; j += ROWS) {
        Rows r{}, s{}, t{};
        contract(transposed, matrix, j, k, flux_r, flux_s, flux_t, r, s, t);
#pragma GCC unroll 8
        for (int row = 0; row < ROWS; ++row) {
          fetch(k * N + j + row, 1, y);
#pragma GCC unroll 8
          for (int v = 0; v < vectors; ++v) {
            store(y + e * nodes + (k * N + j + row) * N + v * LANES,
                  r[row][v] + s[row][v] + t[row][v]);
          }
        }
      }
    }
  }
}
