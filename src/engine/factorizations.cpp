// The parts of dense_matrix.hpp that need Eigen. They are all one kind of decomposition, as each
// further kind would add seconds to the build.
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "kiln/dense_matrix.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// A matrix as `left`' diag(`values`) `right`, with the values in decreasing order.
struct Singular {
  DenseMatrix left;
  std::vector<double> values;
  DenseMatrix right;

  [[nodiscard]] bool has_full_rank() const { return values.back() > 1e-13 * values.front(); }
};

/// Rows of zeros make the matrix square, which spares Eigen a QR step.
Singular decompose(const DenseMatrix& a) {
  require(a.rows > 0 && a.columns > 0 && std::ssize(a.entries) == std::int64_t{a.rows} * a.columns,
          "a matrix of {} rows and {} columns cannot have {} entries", a.rows, a.columns,
          a.entries.size());
  require(std::ranges::all_of(a.entries, [](double x) { return std::isfinite(x); }),
          "a matrix must be finite");
  const int size = std::max(a.rows, a.columns);
  Eigen::MatrixXd square = Eigen::MatrixXd::Zero(size, size);
  for (int row = 0; row < a.rows; ++row) {
    for (int column = 0; column < a.columns; ++column) square(row, column) = a(row, column);
  }
  const Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::NoQRPreconditioner> svd(
      square, Eigen::ComputeFullU | Eigen::ComputeFullV);
  Singular result{{{}, a.columns, a.rows}, {}, {{}, a.columns, a.columns}};
  for (int k = 0; k < a.columns; ++k) {
    result.values.push_back(svd.singularValues()[k]);
    for (int i = 0; i < a.rows; ++i) result.left.entries.push_back(svd.matrixU()(i, k));
    for (int i = 0; i < a.columns; ++i) result.right.entries.push_back(svd.matrixV()(i, k));
  }
  return result;
}

bool is_symmetric(const DenseMatrix& a) { return a.transposed().is_near(a, 1e-6); }

DenseMatrix rows_scaled(DenseMatrix a, const std::vector<double>& by, double exponent) {
  for (std::size_t i = 0; i < a.entries.size(); ++i) {
    a.entries[i] *= std::pow(by[i / a.columns], exponent);
  }
  return a;
}

}  // namespace

DenseMatrix least_squares(const DenseMatrix& a, const DenseMatrix& b, const char* what) {
  const Singular parts = decompose(a);
  require(parts.has_full_rank(), "{} needs points that tell all {} basis functions apart", what,
          a.columns);
  const DenseMatrix inverse = parts.right.transposed() * rows_scaled(parts.left, parts.values, -1);
  DenseMatrix x = inverse * b;
  // A step of refinement takes the error down to rounding.
  DenseMatrix residual = a * x;
  for (std::size_t i = 0; i < b.entries.size(); ++i) residual.entries[i] -= b.entries[i];
  const DenseMatrix error = inverse * residual;
  for (std::size_t i = 0; i < x.entries.size(); ++i) x.entries[i] -= error.entries[i];
  return x;
}

Modes modes_of(const DenseMatrix& stiffness, const DenseMatrix& mass) {
  require(is_symmetric(stiffness) && is_symmetric(mass),
          "modes need two matrices that are finite, square and symmetric");
  const Singular of_mass = decompose(mass);
  require(of_mass.has_full_rank(),
          "the mass matrix is singular, as it is with fewer points than nodes");
  // A left and a right singular vector are opposite where the eigenvalue is negative.
  const std::vector<double>& left = of_mass.left.entries;
  require(std::inner_product(left.begin(), left.end(), of_mass.right.entries.begin(), 0.0) >
              mass.rows - 1,
          "the mass matrix is not positive definite");
  const DenseMatrix whitening = rows_scaled(of_mass.right, of_mass.values, -0.5);

  // Shifted until it is positive, a symmetric matrix has its eigenvalues as singular values.
  DenseMatrix shifted = whitening * stiffness * whitening.transposed();
  double shift = 0;
  for (const double entry : shifted.entries) shift = std::hypot(shift, entry);
  for (std::size_t i = 0; i < shifted.entries.size(); i += shifted.columns + 1) {
    shifted.entries[i] += shift;
  }
  const Singular parts = decompose(shifted);
  const DenseMatrix vectors = parts.right * whitening;
  Modes modes{{}, {{}, mass.rows, mass.rows}};
  for (int k = mass.rows - 1; k >= 0; --k) {
    modes.values.push_back(parts.values[k] - shift);
    for (int i = 0; i < mass.rows; ++i) modes.vectors.entries.push_back(vectors(k, i));
  }
  return modes;
}

}  // namespace kiln
