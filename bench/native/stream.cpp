// The STREAM triad.
extern "C" void triad(const int& n, const double& s, const double* __restrict b,
                      const double* __restrict c, double* __restrict a) {
  const double factor = s;
#pragma omp parallel for simd aligned(a, b, c : 64) schedule(simd : static)
  for (int i = 0; i < n; ++i) a[i] = b[i] + factor * c[i];
}
