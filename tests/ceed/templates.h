/* A QFunction whose helpers are function templates. */
#pragma once
#include <ceed.h>

template <int Degree, class Real>
CEED_QFUNCTION_HELPER Real monomial(Real x) {
  if constexpr (Degree == 0) {
    return 1;
  } else {
    return x * monomial<Degree - 1>(x);
  }
}

template <bool Halves = false>
CEED_QFUNCTION_HELPER CeedScalar weighed(const CeedScalar x[1]) {
  return Halves ? x[0] / 2 : x[0];
}

CEED_QFUNCTION(cubic)(void*, CeedInt Q, const CeedScalar* const* in, CeedScalar* const* out) {
  for (CeedInt i = 0; i < Q; ++i) {
    out[0][i] = monomial<3>(in[0][i]) + weighed(in[0] + i) + weighed<true>(in[0] + i);
  }
  return 0;
}
