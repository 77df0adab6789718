// The seven-point stencil on the inside of an n^3 grid, in blocks of ROWS rows and STEPS planes, so
// that the planes that a point reads are still in the cache.
extern "C" void stencil(const int& size, const double* __restrict u, double* __restrict v) {
  const long n = size;
  const long plane = n * n;
#pragma omp parallel for collapse(2)
  for (long first = 1; first < n - 1; first += STEPS) {
    for (long row = 1; row < n - 1; row += ROWS) {
      for (long i = first; i < first + STEPS && i < n - 1; ++i) {
        for (long j = row; j < row + ROWS && j < n - 1; ++j) {
          const double* in = u + i * plane + j * n;
          double* out = v + i * plane + j * n;
#pragma omp simd
          for (long k = 1; k < n - 1; ++k) {
            out[k] = in[k - plane] + in[k + plane] + in[k - n] + in[k + n] + in[k - 1] + in[k + 1] -
                     6 * in[k];
          }
        }
      }
    }
  }
}
