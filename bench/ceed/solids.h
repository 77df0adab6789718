/* The QFunctions that `kiln bench` gives libCEED for Poisson's equation, linear elasticity and the
 * neo-Hookean Jacobian. All that does not depend on the vector is stored, in as few numbers as
 * can be. Gradients are [axis][component]. RATIO is lambda / mu. */
#include <ceed/types.h>

#define AT(array, k) (array)[(k)*Q + i]

/* Row `r` of the symmetric matrix `g`, by its upper triangle, times (a, b, c). */
#define ROW_0(g, a, b, c) (AT(g, 0) * (a) + AT(g, 1) * (b) + AT(g, 2) * (c))
#define ROW_1(g, a, b, c) (AT(g, 1) * (a) + AT(g, 3) * (b) + AT(g, 4) * (c))
#define ROW_2(g, a, b, c) (AT(g, 2) * (a) + AT(g, 4) * (b) + AT(g, 5) * (c))

/* h[j][c] = sum over d of k[d][j] du[d][c], where k leads from the reference axes d to those of
 * space. */
CEED_QFUNCTION_HELPER void push(const CeedScalar k[9], const CeedScalar du[9], CeedScalar h[9]) {
  for (int j = 0; j < 3; ++j) {
    for (int c = 0; c < 3; ++c) {
      h[3 * j + c] = k[j] * du[c] + k[3 + j] * du[3 + c] + k[6 + j] * du[6 + c];
    }
  }
}

CEED_QFUNCTION_HELPER CeedScalar pull(const CeedScalar k[9], const CeedScalar s[9], int d, int c) {
  return k[3 * d] * s[c] + k[3 * d + 1] * s[3 + c] + k[3 * d + 2] * s[6 + c];
}

#define POISSON(weight)                                           \
  const CeedScalar *du = in[0], *g = in[1];                       \
  CeedScalar* dv = out[0];                                        \
  CeedPragmaSIMD for (CeedInt i = 0; i < Q; ++i) {                \
    const CeedScalar a = AT(du, 0), b = AT(du, 1), c = AT(du, 2); \
    AT(dv, 0) = (weight)*ROW_0(g, a, b, c);                       \
    AT(dv, 1) = (weight)*ROW_1(g, a, b, c);                       \
    AT(dv, 2) = (weight)*ROW_2(g, a, b, c);                       \
  }                                                               \
  return 0

/* It stores the inverse Jacobian times the root of mu and the measure. */
#define ELASTICITY(weight)                                                     \
  const CeedScalar *input = in[0], *data = in[1];                              \
  CeedScalar* dv = out[0];                                                     \
  CeedPragmaSIMD for (CeedInt i = 0; i < Q; ++i) {                             \
    CeedScalar du[9], k[9], h[9], s[9];                                        \
    for (int n = 0; n < 9; ++n) du[n] = AT(input, n), k[n] = AT(data, n);      \
    push(k, du, h);                                                            \
    for (int n = 0; n < 9; ++n) s[n] = h[n] + h[n % 3 * 3 + n / 3];            \
    for (int n = 0; n < 9; n += 4) s[n] += RATIO * (h[0] + h[4] + h[8]);       \
    for (int n = 0; n < 9; ++n) AT(dv, n) = (weight)*pull(k, s, n / 3, n % 3); \
  }                                                                            \
  return 0

#define ARGUMENTS \
  (void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out)

/* Those "by_cell" have the numbers of an affine cell, and the weight as a third input. */
CEED_QFUNCTION(poisson) ARGUMENTS { POISSON(1); }
CEED_QFUNCTION(poisson_by_cell) ARGUMENTS { POISSON(in[2][i]); }
CEED_QFUNCTION(elasticity) ARGUMENTS { ELASTICITY(1); }
CEED_QFUNCTION(elasticity_by_cell) ARGUMENTS { ELASTICITY(in[2][i]); }

/* It stores Poisson's matrix, then the inverse Jacobian of the deformed cell, scaled as for
 * elasticity, and then 1 - RATIO ln J. */
CEED_QFUNCTION(neo_hookean) ARGUMENTS {
  const CeedScalar *input = in[0], *g = in[1];
  CeedScalar* dv = out[0];
  CeedPragmaSIMD for (CeedInt i = 0; i < Q; ++i) {
    CeedScalar du[9], k[9], h[9], s[9];
    for (int n = 0; n < 9; ++n) du[n] = AT(input, n), k[n] = AT(g, 6 + n);
    push(k, du, h);
    for (int n = 0; n < 9; ++n) s[n] = AT(g, 15) * h[n % 3 * 3 + n / 3];
    for (int n = 0; n < 9; n += 4) s[n] += RATIO * (h[0] + h[4] + h[8]);
    for (int c = 0; c < 3; ++c) {
      AT(dv, c) = pull(k, s, 0, c) + ROW_0(g, du[c], du[3 + c], du[6 + c]);
      AT(dv, 3 + c) = pull(k, s, 1, c) + ROW_1(g, du[c], du[3 + c], du[6 + c]);
      AT(dv, 6 + c) = pull(k, s, 2, c) + ROW_2(g, du[c], du[3 + c], du[6 + c]);
    }
  }
  return 0;
}
