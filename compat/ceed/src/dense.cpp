// The small dense algebra of ceed/backend.h.
#include <algorithm>
#include <cmath>

#include "basis.hpp"
#include "kiln/dense_matrix.hpp"

using namespace kiln::ceed;

namespace {

kiln::DenseMatrix given(const double* entries, CeedInt rows, CeedInt columns) {
  check(entries != nullptr && rows > 0 && columns > 0, CEED_ERROR_DIMENSION,
        "a matrix of {} by {} is null or empty", rows, columns);
  return {numbers(entries, std::size_t{1} * rows * columns), rows, columns};
}

/// The X of least norm that makes `a` X closest to the identity. `a` has full rank.
kiln::DenseMatrix pseudoinverse(const kiln::DenseMatrix& a) {
  if (a.rows < a.columns) return pseudoinverse(a.transposed()).transposed();
  return least_squares(a, kiln::DenseMatrix::identity(a.rows), "the matrix");
}

void put_modes(const kiln::Modes& modes, double* vectors, double* values) {
  std::ranges::copy(modes.vectors.transposed().entries, vectors);
  std::ranges::copy(modes.values, values);
}

/// Multiplies `x`, which has `count` entries, by I - tau v v'. The first entry of `v` counts as 1.
void reflect(CeedInt count, double tau, const double* v, CeedSize v_stride, double* x,
             CeedSize x_stride) {
  double along = x[0];
  for (CeedInt i = 1; i < count; ++i) along += v[i * v_stride] * x[i * x_stride];
  x[0] -= tau * along;
  for (CeedInt i = 1; i < count; ++i) x[i * x_stride] -= tau * along * v[i * v_stride];
}

}  // namespace

int CeedQRFactorization(Ceed ceed, CeedScalar* matrix, CeedScalar* tau, CeedInt rows,
                        CeedInt columns) {
  return guard(ceed, [&] {
    check(rows >= columns, CEED_ERROR_UNSUPPORTED,
          "QR needs no fewer rows than columns, not {} and {}", rows, columns);
    for (CeedInt k = 0; k < columns; ++k) {
      double* v = matrix + CeedSize{k} * columns + k;
      double below = 0;
      for (CeedSize i = 1; i < rows - k; ++i) below = std::hypot(below, v[i * columns]);
      tau[k] = 0;
      if (below == 0) continue;
      const double pivot = -std::copysign(std::hypot(v[0], below), v[0]);
      tau[k] = 1 - v[0] / pivot;
      for (CeedSize i = 1; i < rows - k; ++i) v[i * columns] /= v[0] - pivot;
      v[0] = pivot;
      for (CeedInt j = 1; j < columns - k; ++j)
        reflect(rows - k, tau[k], v, columns, v + j, columns);
    }
  });
}

int CeedHouseholderApplyQ(CeedScalar* matrix, const CeedScalar* factored, const CeedScalar* tau,
                          CeedTransposeMode direction, CeedInt rows, CeedInt columns,
                          CeedInt reflections, CeedInt row_stride, CeedInt column_stride) {
  for (CeedInt step = 0; step < reflections; ++step) {
    const CeedSize k = direction == CEED_TRANSPOSE ? step : reflections - 1 - step;
    for (CeedSize j = 0; j < columns; ++j) {
      reflect(static_cast<CeedInt>(rows - k), tau[k], factored + k * reflections + k, reflections,
              matrix + k * row_stride + j * column_stride, row_stride);
    }
  }
  return CEED_ERROR_SUCCESS;
}

int CeedMatrixPseudoinverse(Ceed ceed, const CeedScalar* matrix, CeedInt rows, CeedInt columns,
                            CeedScalar* inverse) {
  return guard(ceed, [&] {
    std::ranges::copy(pseudoinverse(given(matrix, rows, columns)).entries, inverse);
  });
}

int CeedSymmetricSchurDecomposition(Ceed ceed, CeedScalar* matrix, CeedScalar* values,
                                    CeedInt size) {
  return guard(ceed, [&] {
    const kiln::DenseMatrix symmetric = given(matrix, size, size);
    put_modes(modes_of(symmetric, kiln::DenseMatrix::identity(size)), matrix, values);
  });
}

int CeedSimultaneousDiagonalization(Ceed ceed, CeedScalar* stiffness, CeedScalar* mass,
                                    CeedScalar* vectors, CeedScalar* values, CeedInt size) {
  return guard(ceed, [&] {
    put_modes(modes_of(given(stiffness, size, size), given(mass, size, size)), vectors, values);
  });
}

int CeedBasisGetCollocatedGrad(CeedBasis basis, CeedScalar* matrix) {
  return guard(basis, [&] {
    check(basis->get().is_tensor(), CEED_ERROR_MINOR, "this needs a tensor basis");
    const int points = basis->get().rule().size(), nodes = basis->get().order() + 1;
    const kiln::DenseMatrix derivative = given(basis->line_derivatives.data(), points, nodes);
    std::ranges::copy(
        (derivative * pseudoinverse(given(basis->line_values.data(), points, nodes))).entries,
        matrix);
  });
}
