#include "solvers/multigrid/cholesky.hpp"

#include <Eigen/Core>
#include <cmath>
#include <numeric>

namespace kiln::solvers {

// The elimination carries the row sums in place of the diagonal, as Grassmann, Taksar and Heyman's
// does, so that a pivot is never the small difference of large numbers.
Sparse inverse_root(const Assembled& a, Pivots& pivots) {
  const std::int32_t n = a.size();
  if (n == 0) return {};
  Eigen::MatrixXd couplings = Eigen::MatrixXd::Zero(n, n);
  for (std::int32_t row = 0; row < n; ++row) {
    a.part.for_row(row, [&](std::int32_t column, double value) {
      if (column < row) couplings(row, column) = couplings(column, row) = value;
    });
  }
  Eigen::VectorXd sums = Eigen::Map<const Eigen::VectorXd>(a.row_sums.data(), n);

  // With A = L D L', the inverse is H H' for H = L'^(-1) D^(-1/2).
  Eigen::MatrixXd half = Eigen::MatrixXd::Identity(n, n);
  std::vector<std::int32_t> left(n);
  std::iota(left.begin(), left.end(), 0);
  while (!left.empty()) {
    const auto pivot_of = [&](std::int32_t i) { return sums[i] - couplings.col(i).sum(); };
    const auto best = std::ranges::max_element(left, {}, [&](std::int32_t i) {
      return a.magnitudes[i] > 0 ? pivot_of(i) / a.magnitudes[i] : 0;
    });
    const std::int32_t next = *best;
    left.erase(best);
    const double pivot = pivot_of(next);
    const bool is_kept = pivots.keep(pivot, a.magnitudes[next], a.rounding);
    const Eigen::VectorXd column = couplings.col(next);
    for (const std::int32_t i : left) {
      if (column[i] == 0) continue;
      const double factor = is_kept ? column[i] / pivot : 0;
      couplings.col(i) -= factor * column;
      couplings(i, i) = couplings(next, i) = 0;
      sums[i] -= is_kept ? factor * sums[next] : column[i];
      half.col(i) -= factor * half.col(next);
    }
    half.col(next) *= is_kept ? 1 / std::sqrt(pivot) : 0;
  }

  return SparseAlgebra(1).by_rows(n, n, [&](std::int32_t row, RowWriter& writer) {
    for (std::int32_t column = 0; column < n; ++column) {
      if (half(row, column) != 0) writer.add(column, half(row, column));
    }
  });
}

}  // namespace kiln::solvers
