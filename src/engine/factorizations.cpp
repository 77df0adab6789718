// The parts of dense_matrix.hpp that need Eigen, which is slow to compile.
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

#include "kiln/dense_matrix.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using Eigen::MatrixXd;

/// Below this ratio of its least to its largest singular value, a matrix counts as singular.
constexpr double least_ratio = 1e-13;

/// Eigen's matrices are by columns, so it sees the transpose.
Eigen::Map<const MatrixXd> transpose_of(const DenseMatrix& a) {
  require(a.rows > 0 && a.columns > 0 && std::ssize(a.entries) == std::int64_t{a.rows} * a.columns,
          "a matrix of {} rows and {} columns cannot have {} entries", a.rows, a.columns,
          a.entries.size());
  const Eigen::Map<const MatrixXd> transpose(a.entries.data(), a.columns, a.rows);
  require(transpose.allFinite(), "a matrix must be finite");
  return transpose;
}

/// The first `rows` columns of `m`, each cut to `columns` entries, as rows.
DenseMatrix rows_of(const MatrixXd& m, int rows, int columns) {
  const MatrixXd part = m.topLeftCorner(columns, rows);
  return {{part.data(), part.data() + part.size()}, rows, columns};
}

bool is_symmetric(const DenseMatrix& a) { return a.transposed().is_near(a, 1e-6); }

}  // namespace

DenseMatrix least_squares(const DenseMatrix& a, const DenseMatrix& b, const char* what) {
  // Zeros make the matrix square, which spares Eigen a QR step.
  const auto transpose = transpose_of(a);
  const int size = std::max(a.rows, a.columns);
  MatrixXd square = MatrixXd::Zero(size, size);
  square.topLeftCorner(a.rows, a.columns) = transpose.transpose();
  const Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd(
      square, Eigen::ComputeFullU | Eigen::ComputeFullV);
  const Eigen::VectorXd& values = svd.singularValues();
  require(values[a.columns - 1] > least_ratio * values[0],
          "{} needs points that tell all {} basis functions apart", what, a.columns);

  MatrixXd left = svd.matrixU();
  for (int k = 0; k < a.columns; ++k) left.col(k) *= 1 / values[k];
  const DenseMatrix inverse =
      rows_of(svd.matrixV(), a.columns, a.columns).transposed() * rows_of(left, a.columns, a.rows);
  DenseMatrix x = inverse * b;
  // A step of refinement takes the error down to rounding.
  DenseMatrix residual = a * x;
  for (std::size_t i = 0; i < b.entries.size(); ++i) residual.entries[i] -= b.entries[i];
  const DenseMatrix error = inverse * residual;
  for (std::size_t i = 0; i < x.entries.size(); ++i) x.entries[i] -= error.entries[i];
  return x;
}

Modes modes_of(const DenseMatrix& stiffness, const DenseMatrix& mass) {
  const MatrixXd k = transpose_of(stiffness), m = transpose_of(mass);
  require(stiffness.rows == mass.rows && is_symmetric(stiffness) && is_symmetric(mass),
          "modes need two symmetric matrices of one size");
  const Eigen::VectorXd masses =
      Eigen::SelfAdjointEigenSolver<MatrixXd>(m, Eigen::EigenvaluesOnly).eigenvalues();
  const double noise = least_ratio * masses.cwiseAbs().maxCoeff();
  require(masses[0] >= -noise, "the mass matrix is not positive definite");
  require(masses[0] > noise, "the mass matrix is singular, as it is with fewer points than nodes");

  const Eigen::GeneralizedSelfAdjointEigenSolver<MatrixXd> modes(k, m);
  require(modes.info() == Eigen::Success, "the eigenvalues of a {0} by {0} matrix did not converge",
          mass.rows);
  return {{modes.eigenvalues().begin(), modes.eigenvalues().end()},
          rows_of(modes.eigenvectors(), mass.rows, mass.rows)};
}

}  // namespace kiln
