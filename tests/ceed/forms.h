/* QFunctions for the tests. */
#pragma once
#include <ceed.h>

#define TIMES(factor)                                                                     \
  (void* context, const CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) { \
    (void)context;                                                                        \
    for (CeedInt i = 0; i < Q; ++i) out[0][i] = (factor)*in[0][i];                        \
    return 0;                                                                             \
  }

#ifdef CEED_RUNNING_JIT_PASS
static const double global_factor = 2;
#define COUNTED(factor) (factor)
#else
static double global_factor = 2;
static long points_through_pointer = 0;
#define COUNTED(factor) (++points_through_pointer, (factor))
#endif

#ifndef FLAG_FACTOR
#define FLAG_FACTOR 1
#endif

// clang-format off
CEED_QFUNCTION(by_global) TIMES(COUNTED(global_factor))
CEED_QFUNCTION(by_flag) TIMES(FLAG_FACTOR)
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
