/* The ready-made QFunctions. The library compiles them for the host, and inlines them at run time.
 * Each takes two sizes, then the count of points and the arrays, which are [entry][point]. */
#pragma once

/* Where entry (i, j) of a symmetric matrix is stored: the diagonal first, and then the entry whose
 * row and column leave out axis 0, 1 and 2. */
static inline int gallery_slot(int dimension, int i, int j) {
  if (i == j) return i;
  return dimension == 2 ? 2 : 6 - i - j;
}

/* Entry (d, c) of the Jacobian's cofactors; J[d][c] is dx_c / dX_d. */
static inline double gallery_cofactor(int dimension, int n, const double* j, int d, int c) {
  if (dimension == 1) return 1;
  if (dimension == 2) return (d == c ? 1 : -1) * j[(2 * (1 - d) + 1 - c) * n];
  const int d1 = 3 * ((d + 1) % 3), d2 = 3 * ((d + 2) % 3), c1 = (c + 1) % 3, c2 = (c + 2) % 3;
  return j[(d1 + c1) * n] * j[(d2 + c2) * n] - j[(d1 + c2) * n] * j[(d2 + c1) * n];
}

/* The weight times det J or, for diffusion, that times the inverse metric. */
static inline int gallery_geometry(int dimension, int is_diffusion, int n, const double* const* in,
                                   double* const* out) {
  for (int p = 0; p < n; ++p) {
    const double* j = in[0] + p;
    double volume = 0;
    for (int c = 0; c < dimension; ++c)
      volume += j[c * n] * gallery_cofactor(dimension, n, j, 0, c);
    if (!is_diffusion) out[0][p] = in[1][p] * volume;
    for (int d = 0; d < dimension * is_diffusion; ++d) {
      for (int e = 0; e <= d; ++e) {
        double sum = 0;
        for (int c = 0; c < dimension; ++c) {
          sum += gallery_cofactor(dimension, n, j, d, c) * gallery_cofactor(dimension, n, j, e, c);
        }
        out[0][gallery_slot(dimension, d, e) * n + p] = in[1][p] / volume * sum;
      }
    }
  }
  return 0;
}

/* A symmetric matrix times each component's gradient. */
static inline int gallery_diffuse(int dimension, int components, int n, const double* const* in,
                                  double* const* out) {
  for (int p = 0; p < n; ++p) {
    for (int k = 0; k < dimension * components; ++k) {
      double sum = 0;
      for (int e = 0; e < dimension; ++e) {
        sum += in[1][gallery_slot(dimension, k / components, e) * n + p] *
               in[0][(e * components + k % components) * n + p];
      }
      out[0][k * n + p] = sum;
    }
  }
  return 0;
}

/* The first input times no factor, one factor, or one for each component. */
static inline int gallery_scale(int components, int factors, int n, const double* const* in,
                                double* const* out) {
  for (int c = 0; c < components; ++c) {
    for (int p = 0; p < n; ++p) {
      out[0][c * n + p] = in[0][c * n + p] * (factors == 0 ? 1 : in[1][c % factors * n + p]);
    }
  }
  return 0;
}
