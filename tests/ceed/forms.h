/* QFunctions for the tests. */
#pragma once
#include <ceed.h>

#define TIMES(factor)                                                                     \
  (void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) { \
    (void)context;                                                                        \
    for (CeedInt i = 0; i < Q; ++i) out[0][i] = (factor)*in[0][i];                        \
    return 0;                                                                             \
  }

// clang-format off
CEED_QFUNCTION(by_five) TIMES(5)
CEED_QFUNCTION(by_context) TIMES(*(const double*)context)
CEED_QFUNCTION(by_count) TIMES(*(double*)context += 1)
    // clang-format on

    CEED_QFUNCTION(refuse_negative)(void* context, const CeedInt Q, const CeedScalar* const* in,
                                    CeedScalar* const* out) {
  (void)context;
  for (CeedInt i = 0; i < Q; ++i) {
    if (in[0][i] < 0) return 7;
    out[0][i] = in[0][i];
  }
  return 0;
}

CEED_QFUNCTION(two_fields)
(void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  (void)context;
  for (CeedInt i = 0; i < 2 * Q; ++i) out[0][i] = in[0][i];
  for (CeedInt i = 0; i < Q; ++i) out[1][i] = in[1][i];
  return 0;
}
