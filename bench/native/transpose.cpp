// A transpose by tiles that stay in the cache, with squares of four by four turned in registers.
// If AHEAD is not 0, it asks for the cache lines that are that many columns further on.
using Four [[gnu::vector_size(32)]] = double;

inline void turn_square(const double* in, double* out, long n) {
  const auto row = [&](int i) { return *reinterpret_cast<const Four*>(in + i * n); };
  const Four even_low = __builtin_shufflevector(row(0), row(1), 0, 4, 2, 6);
  const Four odd_low = __builtin_shufflevector(row(0), row(1), 1, 5, 3, 7);
  const Four even_high = __builtin_shufflevector(row(2), row(3), 0, 4, 2, 6);
  const Four odd_high = __builtin_shufflevector(row(2), row(3), 1, 5, 3, 7);
  const auto column = [&](int i) -> Four& { return *reinterpret_cast<Four*>(out + i * n); };
  column(0) = __builtin_shufflevector(even_low, even_high, 0, 1, 4, 5);
  column(1) = __builtin_shufflevector(odd_low, odd_high, 0, 1, 4, 5);
  column(2) = __builtin_shufflevector(even_low, even_high, 2, 3, 6, 7);
  column(3) = __builtin_shufflevector(odd_low, odd_high, 2, 3, 6, 7);
}

extern "C" void transpose(const int& size, const double* __restrict in, double* __restrict out) {
  const long n = size;
#pragma omp parallel for collapse(2)
  for (long row = 0; row < n; row += ROWS) {
    for (long column = 0; column < n; column += TILE) {
      for (long j = column; j < column + TILE; j += 4) {
        for (long i = row; i < row + ROWS; i += 4) {
          turn_square(in + j * n + i, out + i * n + j, n);
          if (AHEAD == 0 || i % 8 != 0) continue;
          for (int k = 0; k < 4; ++k) {
            __builtin_prefetch(in + (j + AHEAD + k) * n + i, 0, 2);
            __builtin_prefetch(out + (i + j % 8 + k) * n + j + AHEAD, 0, 2);
          }
        }
      }
    }
  }
}
