#include "solvers/direct/factors.hpp"

#include <Eigen/IterativeLinearSolvers>
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <cmath>
#include <memory>

#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

using Matrix = Eigen::SparseMatrix<double>;
using Vector = Eigen::VectorXd;
using Permutation = Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, int>;
using Natural = Eigen::NaturalOrdering<int>;

/// Of one triangle. That is 5 GB, and two fit Eigen's indices.
constexpr std::int64_t most_entries = 400'000'000;

/// Factors by which to multiply rows and columns alike, so that each has entries of about 1.
Vector equilibrate(const Sparse& a) {
  const std::int32_t size = a.row_count();
  Vector scales = Vector::Ones(size);
  for (int sweep = 0; sweep < 6; ++sweep) {
    Vector largest = Vector::Zero(size);
    for (std::int32_t i = 0; i < size; ++i) {
      a.for_row(i, [&](std::int32_t j, double value) {
        const double entry = std::abs(value) * scales[i] * scales[j];
        largest[i] = std::max(largest[i], entry);
        largest[j] = std::max(largest[j], entry);
      });
    }
    for (std::int32_t i = 0; i < size; ++i) {
      if (largest[i] > 0) scales[i] = std::ldexp(scales[i], -std::ilogb(largest[i]) / 2);
    }
  }
  return scales;
}

/// With its whole diagonal, and no other zeros.
Matrix scaled_matrix(const Sparse& a, const Vector& scales) {
  if (std::ssize(a.values) > most_entries) {
    fail(ErrorKind::out_of_memory, "a direct solver takes up to {} entries, and this matrix has {}",
         most_entries, a.values.size());
  }
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(a.values.size() + a.row_count());
  for (std::int32_t i = 0; i < a.row_count(); ++i) {
    a.for_row(i, [&](std::int32_t j, double value) {
      if (value != 0) entries.emplace_back(i, j, value * scales[i] * scales[j]);
    });
    entries.emplace_back(i, i, 0);
  }
  Matrix matrix(a.row_count(), a.row_count());
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

/// Gives each zero on the diagonal a small share of what elimination would put there. A saddle
/// point's matrix can then be factorised in any order.
void fill_diagonal(Matrix& a) {
  constexpr double share = 1e-8;
  const Vector diagonal = a.diagonal();
  for (int i = 0; i < a.cols(); ++i) {
    if (diagonal[i] != 0) continue;
    double schur = 0;
    for (Matrix::InnerIterator entry(a, i); entry; ++entry) {
      const Eigen::Index j = entry.row();
      if (diagonal[j] != 0) schur -= entry.value() * a.coeff(i, j) / diagonal[j];
    }
    a.coeffRef(i, i) = share * schur;
  }
}

/// Counts the entries of Cholesky's factor, along the elimination tree, until they are too many.
void check_fill(const Matrix& a) {
  const Matrix pattern = a + Matrix(a.transpose());
  std::vector<int> parents(a.cols(), -1), visits(a.cols(), -1);
  std::int64_t count = 0;
  for (int k = 0; k < a.cols(); ++k) {
    visits[k] = k;
    for (Matrix::InnerIterator entry(pattern, k); entry && entry.index() < k; ++entry) {
      for (int i = entry.index(); visits[i] != k; i = parents[i], ++count) {
        if (parents[i] < 0) parents[i] = k;
        visits[i] = k;
      }
    }
    if (count > most_entries) {
      fail(ErrorKind::out_of_memory,
           "the factors of this matrix of {} rows would have more than {} entries", a.cols(),
           most_entries);
    }
  }
}

/// In place, on a vector that is scaled and in the order of elimination.
using Solve = std::function<void(Vector&, bool is_transposed)>;

Factors in_order(Solve solve, const Permutation& places, Vector scales) {
  return [solve = std::move(solve), places, scales = std::move(scales)](std::span<double> values,
                                                                        bool is_transposed) {
    const auto& place = places.indices();
    Vector x(scales.size());
    for (int i = 0; i < x.size(); ++i) x[place[i]] = scales[i] * values[i];
    solve(x, is_transposed);
    for (int i = 0; i < x.size(); ++i) values[i] = scales[i] * x[place[i]];
  };
}

Matrix reordered(const Matrix& a, const Permutation& places) {
  Eigen::SparseMatrix<double, Eigen::RowMajor> by_rows;
  by_rows = a.twistedBy(places);
  return by_rows;  // The conversion sorts the entries.
}

Solve ldlt(const Matrix& a, bool is_definite) {
  const auto factors = std::make_shared<Eigen::SimplicialLDLT<Matrix, Eigen::Upper, Natural>>(a);
  require(factors->info() == Eigen::Success, "elimination met a pivot of zero");
  require(!is_definite || factors->vectorD().minCoeff() > 0, "the matrix is not positive definite");
  return [factors](Vector& x, bool) { x = factors->solve(x).eval(); };
}

Solve lu(const Matrix& a, bool pivots) {
  const auto factors = std::make_shared<Eigen::SparseLU<Matrix, Natural>>();
  // Leaving the diagonal costs fill, and a preconditioner can bear a small pivot.
  factors->setPivotThreshold(pivots ? 1e-3 : 1e-12);
  factors->isSymmetric(!pivots);
  factors->compute(a);
  require(factors->info() == Eigen::Success, "the matrix is singular");
  return [factors](Vector& x, bool is_transposed) {
    x = is_transposed ? factors->transpose().solve(x).eval() : factors->solve(x).eval();
  };
}

/// Eigen's ILUT in the order given, where it would choose one by degree.
class Incomplete : Eigen::IncompleteLUT<double> {
 public:
  explicit Incomplete(const Matrix& a) {
    setDroptol(1e-4);
    setFillfactor(4);
    m_P.setIdentity(a.rows());
    m_Pinv = m_P;
    m_analysisIsOk = m_isInitialized = true;
    factorize(a);
    require(info() == Eigen::Success, "incomplete LU failed, as a row of the matrix is empty");
  }

  /// The factors' rows are not sorted, but have their diagonal between their two triangles.
  void substitute(Vector& x, bool is_transposed) const {
    if (is_transposed) {
      m_lu.transpose().triangularView<Eigen::Lower>().solveInPlace(x);
      m_lu.transpose().triangularView<Eigen::UnitUpper>().solveInPlace(x);
    } else {
      m_lu.triangularView<Eigen::UnitLower>().solveInPlace(x);
      m_lu.triangularView<Eigen::Upper>().solveInPlace(x);
    }
  }
};

/// Substitution with incomplete factors may grow without bound. A heavier diagonal damps that.
std::shared_ptr<Incomplete> stable_factors(const Matrix& a) {
  constexpr double most_growth = 100;
  const Vector probe =
      Vector::LinSpaced(a.rows(), 1, static_cast<double>(a.rows())).array().square().sin();
  const Vector signs = (a.diagonal().array() < 0).select(-1, Vector::Ones(a.rows()));
  for (double shift = 0;; shift = std::max(4 * shift, 1.0 / 256)) {
    Matrix shifted = a;
    shifted.diagonal() += shift * signs;
    auto factors = std::make_shared<Incomplete>(shifted);
    Vector x = probe;
    factors->substitute(x, false);
    if ((a * x).norm() <= most_growth * probe.norm() || shift > 1) return factors;
  }
}

void solve_nothing(std::span<double> /*values*/, bool /*is_transposed*/) {}

}  // namespace

Factors factorise(const Sparse& a, Factorisation kind) {
  if (a.row_count() == 0) return solve_nothing;
  Vector scales = equilibrate(a);
  Matrix matrix = scaled_matrix(a, scales);
  const bool pivots = kind == Factorisation::pivoted_lu;
  Permutation places;
  if (pivots) {
    Eigen::COLAMDOrdering<int>()(matrix, places);
  } else {
    fill_diagonal(matrix);
    Permutation order;
    Eigen::AMDOrdering<int>()(matrix, order);
    places = order.inverse();
  }
  matrix = reordered(matrix, places);
  check_fill(matrix);
  const bool is_symmetric = kind == Factorisation::cholesky || kind == Factorisation::ldlt;
  return in_order(is_symmetric ? ldlt(matrix, kind == Factorisation::cholesky) : lu(matrix, pivots),
                  places, std::move(scales));
}

Factors factorise_incompletely(const Sparse& a, std::span<const std::int32_t> order) {
  if (a.row_count() == 0) return solve_nothing;
  Vector scales = equilibrate(a);
  Permutation places(a.row_count());
  for (int k = 0; k < a.row_count(); ++k) places.indices()[order[k]] = k;
  const auto factors = stable_factors(reordered(scaled_matrix(a, scales), places));
  return in_order(
      [factors](Vector& x, bool is_transposed) { factors->substitute(x, is_transposed); }, places,
      std::move(scales));
}

}  // namespace kiln::solvers
