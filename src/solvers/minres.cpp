#include "kiln/solvers/minres.hpp"

#include <array>
#include <cmath>

#include "solvers/method.hpp"

namespace kiln {
namespace {

/// Paige and Saunders's method. It minimises the residual in the preconditioner's norm, so the
/// residual itself is carried along for its 2-norm.
class MinresMethod final : public solvers::Method {
 public:
  MinresMethod(const LinearOperator& a, std::span<const std::int32_t> fixed,
               const LinearOperator& preconditioner)
      : Method(a, fixed), preconditioner_(preconditioner) {
    solvers::check_preconditioner(a, preconditioner);
    for (Memory* vector : {&r_, &z_, &next_z_, &v_, &last_v_, &next_v_, &w_, &last_w_}) {
      *vector = a.allocate_vector();
    }
  }

  SolveResult iterate(const Memory& b, const Memory& x, const SolveOptions& options) override {
    matrix().apply(x, v_);
    unknowns_.combine(1, b, -1, v_, r_);
    SolveResult result;
    result.residual = result.initial_residual = unknowns_.norm(r_);
    if (solvers::is_finished(result, matrix(), options)) return result;

    for (const Memory& vector : {v_, w_, last_w_}) vector.zero();
    next_v_.copy_from(r_);
    Rotation last, before_last;
    double length = extend(), eta = length;
    if (!(length > 0)) result.status = SolveStatus::not_positive_definite;
    while (length > 0) {
      advance(length);
      matrix().apply(z_, next_v_);
      const double diagonal = unknowns_.dots(next_v_, {&z_, 1})[0];
      unknowns_.add(std::array{-diagonal, -length}, std::array{v_, last_v_}, next_v_);
      const double next_length = extend();

      // The new column of the tridiagonal matrix, after the last two rotations.
      const double upper = before_last.sine * length;
      const double middle = last.sine * diagonal + before_last.cosine * last.cosine * length;
      const double lower = last.cosine * diagonal - before_last.cosine * last.sine * length;
      const double pivot = std::hypot(lower, next_length);
      if (!(pivot > 0 && std::isfinite(pivot))) {
        result.status = pivot == 0 ? SolveStatus::stagnated : SolveStatus::not_positive_definite;
        break;
      }
      before_last = std::exchange(last, Rotation{lower / pivot, next_length / pivot});

      unknowns_.combine(-upper / pivot, last_w_, -middle / pivot, w_, last_w_);
      unknowns_.add(std::array{1 / pivot}, {&z_, 1}, last_w_);
      std::swap(w_, last_w_);
      unknowns_.add(std::array{last.cosine * eta}, {&w_, 1}, x);
      unknowns_.combine(last.sine * last.sine, r_, -last.cosine * eta / pivot, next_v_, r_);
      eta *= -last.sine;
      length = next_length;

      ++result.iterations;
      result.residual = unknowns_.norm(r_);
      if (solvers::is_finished(result, matrix(), options)) break;
      if (length == 0) result.status = SolveStatus::stagnated;
    }
    return result;
  }

 private:
  struct Rotation {
    double cosine = 1, sine = 0;
  };

  /// Preconditions the next Lanczos vector and gives its length, which is NaN if it has none.
  double extend() {
    unknowns_.scale(1, next_v_, next_v_);
    preconditioner_.apply(next_v_, next_z_);
    return std::sqrt(unknowns_.dots(next_v_, {&next_z_, 1})[0]);
  }

  void advance(double length) {
    std::swap(last_v_, v_);
    unknowns_.scale(1 / length, next_v_, v_);
    unknowns_.scale(1 / length, next_z_, z_);
  }

  LinearOperator preconditioner_;
  la::Unknowns& unknowns_ = unknowns();
  Memory r_, z_, next_z_, v_, last_v_, next_v_, w_, last_w_;
};

}  // namespace

Minres::Minres(const LinearOperator& a, std::span<const std::int32_t> fixed,
               const LinearOperator& preconditioner)
    : method_(std::make_shared<MinresMethod>(a, fixed, preconditioner)) {}

SolveResult Minres::solve(const Memory& b, const Memory& x, const SolveOptions& options) const {
  return method_->solve(b, x, options);
}

}  // namespace kiln
