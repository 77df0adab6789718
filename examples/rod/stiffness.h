/* The stiffness of a rod, (k u', v'), as a QFunction. The context is k. */
#include <ceed/types.h>

CEED_QFUNCTION(stiffness)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  const CeedScalar k = *(const CeedScalar*)context;
  const CeedScalar *du = in[0], *dx = in[1], *weight = in[2];
  for (CeedInt i = 0; i < Q; ++i) out[0][i] = k * weight[i] * du[i] / dx[i];
  return 0;
}
