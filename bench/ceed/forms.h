/* The benchmark's QFunctions: mass and diffusion in three dimensions, with stored geometry. */
#include <ceed/types.h>

CEED_QFUNCTION_HELPER void cross(const CeedScalar a[3], const CeedScalar b[3], CeedScalar c[3]) {
  c[0] = a[1] * b[2] - a[2] * b[1];
  c[1] = a[2] * b[0] - a[0] * b[2];
  c[2] = a[0] * b[1] - a[1] * b[0];
}

CEED_QFUNCTION_HELPER CeedScalar inner(const CeedScalar a[3], const CeedScalar b[3]) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* The normals to each pair of tangents at point i. Returns the size of the Jacobian's determinant.
 */
CEED_QFUNCTION_HELPER CeedScalar normals_at(const CeedScalar* jacobian, CeedInt Q, CeedInt i,
                                            CeedScalar normals[3][3]) {
  CeedScalar tangents[3][3];
  for (int k = 0; k < 9; ++k) tangents[k / 3][k % 3] = jacobian[k * Q + i];
  for (int d = 0; d < 3; ++d) cross(tangents[(d + 1) % 3], tangents[(d + 2) % 3], normals[d]);
  const CeedScalar volume = inner(tangents[0], normals[0]);
  return volume < 0 ? -volume : volume;
}

CEED_QFUNCTION(mass_factors)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  (void)context;
  for (CeedInt i = 0; i < Q; ++i) {
    CeedScalar normals[3][3];
    out[0][i] = in[1][i] * normals_at(in[0], Q, i, normals);
  }
  return 0;
}

CEED_QFUNCTION(diffusion_factors)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  (void)context;
  for (CeedInt i = 0; i < Q; ++i) {
    CeedScalar normals[3][3];
    const CeedScalar scale = in[1][i] / normals_at(in[0], Q, i, normals);
    for (int d = 0; d < 3; ++d) {
      out[0][d * Q + i] = scale * inner(normals[d], normals[d]);
      out[0][(3 + d) * Q + i] = scale * inner(normals[(d + 1) % 3], normals[(d + 2) % 3]);
    }
  }
  return 0;
}

CEED_QFUNCTION(mass)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  const CeedScalar *u = in[0], *g = in[1];
  CeedScalar* v = out[0];
  (void)context;
  CeedPragmaSIMD for (CeedInt i = 0; i < Q; ++i) v[i] = g[i] * u[i];
  return 0;
}

CEED_QFUNCTION(diffusion)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  const CeedScalar *u = in[0], *g = in[1];
  CeedScalar* v = out[0];
  (void)context;
  CeedPragmaSIMD for (CeedInt i = 0; i < Q; ++i) {
    const CeedScalar x = u[i], y = u[Q + i], z = u[2 * Q + i];
    const CeedScalar yz = g[3 * Q + i], zx = g[4 * Q + i], xy = g[5 * Q + i];
    v[i] = g[i] * x + xy * y + zx * z;
    v[Q + i] = xy * x + g[Q + i] * y + yz * z;
    v[2 * Q + i] = zx * x + yz * y + g[2 * Q + i] * z;
  }
  return 0;
}
