#include "kiln/gmres.hpp"

#include <cmath>
#include <optional>

#include "solvers/flexible_gmres.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// Arnoldi's least-squares problem, kept triangular by Givens rotations as it grows.
class LeastSquares {
 public:
  explicit LeastSquares(double first_residual) : right_{first_residual} {}

  /// Adds a column of the Hessenberg matrix, unless it depends on those before it.
  bool add(std::vector<double> column, double rounding) {
    const std::size_t k = columns_.size();
    double length = 0;
    for (const double entry : column) length = std::hypot(length, entry);
    for (std::size_t i = 0; i < k; ++i) rotations_[i].turn(column[i], column[i + 1]);
    const double pivot = std::hypot(column[k], column[k + 1]);
    if (pivot <= rounding * length) return false;
    const Rotation rotation{column[k] / pivot, column[k + 1] / pivot};
    column[k] = pivot;
    right_.push_back(0);
    rotation.turn(right_[k], right_[k + 1]);
    rotations_.push_back(rotation);
    columns_.push_back(std::move(column));
    return true;
  }

  [[nodiscard]] double residual() const { return std::abs(right_.back()); }

  [[nodiscard]] std::vector<double> solution() const {
    std::vector<double> y(right_.begin(), right_.end() - 1);
    for (std::size_t k = y.size(); k-- > 0;) {
      y[k] /= columns_[k][k];
      for (std::size_t i = 0; i < k; ++i) y[i] -= columns_[k][i] * y[k];
    }
    return y;
  }

 private:
  struct Rotation {
    double cosine, sine;

    void turn(double& a, double& b) const {
      const double first = cosine * a + sine * b;
      b = cosine * b - sine * a;
      a = first;
    }
  };

  std::vector<std::vector<double>> columns_;
  std::vector<Rotation> rotations_;
  std::vector<double> right_;
};

class FlexibleGmres final : public solvers::Method {
 public:
  FlexibleGmres(const LinearOperator& a, std::span<const std::int32_t> fixed, bool is_jacobi,
                std::optional<LinearOperator> preconditioner, int restart)
      : Method(a, fixed),
        preconditioner_(std::move(preconditioner)),
        restart_(restart),
        is_jacobi_(is_jacobi) {
    require(restart >= 1 && restart <= 1000, "GMRES restarts after 1 to 1000 iterations, not {}",
            restart);
    if (preconditioner_) solvers::check_preconditioner(a, *preconditioner_);
    if (is_jacobi) diagonal_ = a.allocate_vector();
  }

  SolveResult iterate(const Memory& b, const Memory& x, const SolveOptions& options) override {
    if (is_jacobi_) matrix().diagonal(diagonal_);
    SolveResult result;
    result.residual = result.initial_residual = start_cycle(b, x);
    while (!solvers::is_finished(result, matrix(), options)) {
      const double before = result.residual;
      if (cycle(x, result, options)) break;
      result.residual = start_cycle(b, x);
      if (result.residual >= before) {
        result.status = SolveStatus::stagnated;
        break;
      }
    }
    return result;
  }

 private:
  /// Vectors are allocated when a cycle first gets so far.
  Memory grown(std::vector<Memory>& vectors, std::size_t k) const {
    while (vectors.size() <= k) vectors.push_back(matrix().allocate_vector());
    return vectors[k];
  }

  /// Leaves the residual in the first vector of the basis, and returns its norm.
  double start_cycle(const Memory& b, const Memory& x) {
    const Memory r = grown(basis_, 0);
    matrix().apply(x, r);
    unknowns_.combine(1, b, -1, r, r);
    return unknowns_.norm(r);
  }

  Memory preconditioned(std::size_t k) {
    if (!preconditioner_ && !is_jacobi_) return basis_[k];
    Memory z = grown(directions_, is_jacobi_ ? 0 : k);
    if (is_jacobi_) {
      unknowns_.divide(basis_[k], diagonal_, z);
    } else {
      preconditioner_->apply(basis_[k], z);
      unknowns_.scale(1, z, z);
    }
    return z;
  }

  /// Makes vector `last` of the basis orthogonal to those before it, by classical Gram-Schmidt,
  /// again while a pass cancels much of it. Returns its coefficients, and last its length.
  std::vector<double> orthogonalise(std::size_t last) {
    const Memory& w = basis_[last];
    std::vector<double> column(last + 1);
    for (int pass = 0; pass < 3; ++pass) {
      std::vector<double> parts = unknowns_.dots(w, {basis_.data(), last + 1});
      double left = parts[last];
      for (std::size_t i = 0; i < last; ++i) {
        left -= parts[i] * parts[i];
        column[i] += parts[i];
        parts[i] = -parts[i];
      }
      unknowns_.add({parts.data(), last}, basis_, w);
      if (!(left < 0.25 * parts[last])) {
        column[last] = std::sqrt(left);
        break;
      }
    }
    return column;
  }

  /// Returns whether the solve is over.
  bool cycle(const Memory& x, SolveResult& result, const SolveOptions& options) {
    const double rounding = matrix().precision() == Precision::fp64 ? 1e-15 : 1e-7;
    LeastSquares problem(result.residual);
    double length = result.residual;
    bool is_over = false;
    for (std::size_t k = 0; k < restart_ && length > 0 && !is_over; ++k) {
      unknowns_.scale(1 / length, basis_[k], basis_[k]);
      const Memory w = grown(basis_, k + 1);
      matrix().apply(preconditioned(k), w);
      const std::vector<double> column = orthogonalise(k + 1);
      length = column.back();
      if (!std::isfinite(length)) {
        result.status = SolveStatus::not_finite;
        return true;
      }
      if (!problem.add(column, rounding)) break;
      ++result.iterations;
      result.residual = problem.residual();
      is_over = solvers::is_finished(result, matrix(), options);
    }
    correct(x, problem.solution());
    return is_over;
  }

  void correct(const Memory& x, const std::vector<double>& y) {
    if (!is_jacobi_) return unknowns_.add(y, preconditioner_ ? directions_ : basis_, x);
    const Memory sum = grown(directions_, 0);
    sum.zero();
    unknowns_.add(y, basis_, sum);
    unknowns_.divide(sum, diagonal_, basis_[0]);
    unknowns_.add(std::vector{1.0}, basis_, x);
  }

  std::optional<LinearOperator> preconditioner_;
  la::Unknowns& unknowns_ = unknowns();
  std::size_t restart_;
  bool is_jacobi_;
  Memory diagonal_;
  std::vector<Memory> basis_, directions_;
};

}  // namespace

std::shared_ptr<solvers::Method> solvers::flexible_gmres(const LinearOperator& a,
                                                         std::span<const std::int32_t> fixed,
                                                         const LinearOperator& preconditioner,
                                                         int restart) {
  return std::make_shared<FlexibleGmres>(a, fixed, false, preconditioner, restart);
}

Gmres::Gmres(const LinearOperator& a, std::span<const std::int32_t> fixed,
             Preconditioner preconditioner, int restart)
    : method_(std::make_shared<FlexibleGmres>(a, fixed, preconditioner == Preconditioner::jacobi,
                                              std::nullopt, restart)) {}

Gmres::Gmres(const LinearOperator& a, std::span<const std::int32_t> fixed,
             const LinearOperator& preconditioner, int restart)
    : method_(solvers::flexible_gmres(a, fixed, preconditioner, restart)) {}

SolveResult Gmres::solve(const Memory& b, const Memory& x, const SolveOptions& options) const {
  return method_->solve(b, x, options);
}

}  // namespace kiln
