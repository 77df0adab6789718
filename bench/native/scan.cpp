// An inclusive sum, in rounds in which each thread adds up a chunk of CHUNK entries and then scans
// it from the cache. `sums` has room for two rounds' totals, a cache line apart.
#ifdef _OPENMP
#include <omp.h>
#else
inline int omp_get_thread_num() { return 0; }
inline int omp_get_num_threads() { return 1; }
#endif

extern "C" void scan(const int& size, const double* __restrict x, double* __restrict y,
                     double* sums) {
  const long n = size;
#pragma omp parallel
  {
    const long me = omp_get_thread_num();
    const long threads = omp_get_num_threads();
    double carry = 0;
    for (long round = 0; round * threads * CHUNK < n; ++round) {
      const long first = (round * threads + me) * CHUNK;
      const long last = first + CHUNK < n ? first + CHUNK : n;
      double sum = carry;
      if (threads > 1) {
        double lanes[32] = {};
        for (long i = first; i < last; i += 32) {
#pragma omp simd
          for (int lane = 0; lane < 32; ++lane) lanes[lane] += x[i + lane];
        }
        for (int lane = 1; lane < 32; ++lane) lanes[0] += lanes[lane];
        double* totals = sums + round % 2 * threads * 8;
        totals[me * 8] = lanes[0];
#pragma omp barrier
        for (long other = 0; other < threads; ++other) {
          if (other == me) sum = carry;
          carry += totals[other * 8];
        }
      }
      for (long i = first; i < last; ++i) y[i] = sum += x[i];
      if (threads == 1) carry = sum;
    }
  }
}
