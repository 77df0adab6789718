/* One entry of a vector operation. The library compiles this for the host, and at run time for
 * other devices, so that vectors on a CPU need no compiler. */
#pragma once
#include <math.h>

enum EntryRule {
  entry_fill,
  entry_scale,
  entry_combine,
  entry_product,
  entry_invert,
  entry_filter
};

static inline double entry_result(int rule, double a, double b, const double* x, const double* y,
                                  long i) {
  switch (rule) {
    case entry_fill:
      return a;
    case entry_scale:
      return a * x[i];
    case entry_combine:
      return a * x[i] + b * y[i];
    case entry_product:
      return x[i] * y[i];
    case entry_invert:
      return fabs(x[i]) > a ? 1 / x[i] : x[i];
    default:
      return fabs(x[i]) <= a ? 0 : x[i];
  }
}

/* Adds a term to a norm of the given power; 0 is the maximum, which keeps a NaN. */
static inline double norm_with(int power, double norm, double term) {
  if (power > 0) return norm + (power == 1 ? fabs(term) : term * term);
  return fabs(term) > norm || term != term ? fabs(term) : norm;
}
