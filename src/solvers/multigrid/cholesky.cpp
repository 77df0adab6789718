#include "solvers/multigrid/cholesky.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace kiln::solvers {

DenseInverse dense_inverse(const Sparse& a, std::span<const double> magnitudes) {
  constexpr double rounding = 1e-12;
  const std::int32_t n = a.row_count();
  DenseInverse result;
  if (n == 0) return result;
  std::vector<double> scales(n);
  std::ranges::transform(magnitudes, scales.begin(),
                         [](double size) { return size > 0 ? 1 / std::sqrt(size) : 0; });
  Eigen::MatrixXd dense = Eigen::MatrixXd::Zero(n, n);
  for (std::int32_t row = 0; row < n; ++row) {
    a.for_row(row, [&](std::int32_t column, double value) {
      dense(row, column) = scales[row] * value * scales[column];
    });
  }

  // With P A P' = L D L', the inverse is H' H for H = D^(-1/2) L^(-1) P.
  const Eigen::LDLT<Eigen::MatrixXd> factors(dense);
  Eigen::MatrixXd half = factors.transpositionsP() * Eigen::MatrixXd::Identity(n, n);
  factors.matrixL().solveInPlace(half);
  for (std::int32_t row = 0; row < n; ++row) {
    const double pivot = factors.vectorD()[row];
    half.row(row) *= pivot > rounding ? 1 / std::sqrt(pivot) : 0;
    if (pivot > rounding) result.least_pivot = std::min(result.least_pivot, pivot);
  }
  dense.noalias() = half.transpose() * half;

  result.matrix = SparseAlgebra(1).by_rows(n, n, [&](std::int32_t row, RowWriter& writer) {
    for (std::int32_t column = 0; column < n; ++column) {
      if (dense(column, row) == 0) continue;
      writer.add(column, scales[row] * dense(column, row) * scales[column]);
    }
  });
  return result;
}

}  // namespace kiln::solvers
