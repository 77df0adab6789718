#include "kiln/newton.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "kiln/gmres.hpp"
#include "runtime/turns.hpp"
#include "solvers/method.hpp"
#include "solvers/nonlinear.hpp"
#include "solvers/unknowns.hpp"
#include "support/fail.hpp"

namespace kiln {

void solvers::check_options(const NewtonOptions& options) {
  require(options.rtol >= 0 && options.atol >= 0,
          "Newton's tolerances must not be negative, but are {} and {}", options.rtol,
          options.atol);
  require(options.max_iterations >= 0 && options.max_linear_iterations >= 0,
          "Newton's iteration limits must not be negative, but are {} and {}",
          options.max_iterations, options.max_linear_iterations);
  require(options.loosest_linear_rtol > 0 && options.loosest_linear_rtol < 1,
          "the loosest linear tolerance must lie between 0 and 1, not {}",
          options.loosest_linear_rtol);
}

double solvers::target_residual(const NewtonOptions& options, double initial_residual) {
  return std::max(options.rtol * initial_residual, options.atol);
}

void solvers::report_progress(const NewtonOptions& options, NewtonResult state) {
  if (!options.progress) return;
  if (state.converged() && state.residual > target_residual(options, state.initial_residual)) {
    state.status = NewtonStatus::iteration_limit;
  }
  options.progress(state);
}

class Newton::State {
 public:
  State(const Operator& residual, std::span<const std::int32_t> fixed, MakePreconditioner make,
        int restart)
      : residual_(residual),
        shape_(residual),
        fixed_(fixed.begin(), fixed.end()),
        make_(std::move(make)),
        unknowns_(shape_, fixed),
        u_(shape_.allocate_vector()),
        r_(shape_.allocate_vector()),
        step_(shape_.allocate_vector()),
        jacobian_(residual.linearize(u_)),
        gmres_(
            jacobian_, fixed,
            LinearOperator(
                shape_.device(), shape_.size(),
                [this](const Memory& x, const Memory& y) { preconditioner_.value().apply(x, y); },
                shape_.precision()),
            restart) {
    require(static_cast<bool>(make_),
            "Newton's method needs a function that makes a preconditioner");
  }

  [[nodiscard]] const Operator& residual() const noexcept { return residual_; }

  /// Leaves the residual in `r_`.
  double residual_norm(const Memory& u) {
    const auto turn = turns_.take(shape_.device());
    residual_.apply(u, r_);
    return unknowns_.norm(r_);
  }

  NewtonResult solve(const Memory& u, const NewtonOptions& options) {
    const auto turn = turns_.take(shape_.device());
    solvers::check_vector("the solution", u, shape_);
    solvers::check_options(options);
    NewtonResult result;
    result.residual = result.initial_residual = residual_norm(u);
    if (!std::isfinite(result.residual)) result.status = NewtonStatus::not_finite;
    solvers::report_progress(options, result);
    const double target = solvers::target_residual(options, result.initial_residual);
    double forcing = options.loosest_linear_rtol;
    bool is_stale = true;
    u_.copy_from(u);
    while (result.converged() && result.residual > target) {
      if (result.iterations == options.max_iterations) {
        result.status = NewtonStatus::iteration_limit;
        break;
      }
      if (is_stale) {
        preconditioner_.reset();
        preconditioner_ = make_(jacobian_, fixed_);
      }
      step_.zero();
      const SolveResult linear = gmres_.solve(
          r_, step_, {.rtol = forcing, .max_iterations = options.max_linear_iterations});
      result.linear_iterations += linear.iterations;
      is_stale = linear.iterations > options.keep_preconditioner_up_to;
      if (linear.converged() && is_rounding(u)) break;

      const double before = result.residual;
      const std::optional<double> after = search(u, before, linear.residual / before);
      if (!after) {
        result.status = NewtonStatus::no_descent;
        break;
      }
      u.copy_from(u_);
      result.residual = *after;
      ++result.iterations;
      solvers::report_progress(options, result);
      // Eisenstat and Walker's second choice, but no tighter than the target needs.
      const double rate = result.residual / before;
      forcing = std::min(options.loosest_linear_rtol,
                         std::max(0.9 * rate * rate, 0.5 * target / result.residual));
    }
    return result;
  }

 private:
  bool is_rounding(const Memory& u) {
    const double rounding = shape_.precision() == Precision::fp64 ? 1e-14 : 1e-6;
    return unknowns_.norm(step_) <= rounding * unknowns_.norm(u);
  }

  /// Leaves a point along `-step_` in `u_`, and gives its residual, if one is enough below
  /// `before`. The linear model says that a whole step leaves the share `predicted` of that.
  std::optional<double> search(const Memory& u, double before, double predicted) {
    constexpr double sufficient = 1e-4, shortest = 1e-6;
    for (double length = 1; length >= shortest && predicted < 1;) {
      u_.copy_from(u);
      unknowns_.add(std::vector{-length}, {&step_, 1}, u_);
      const double share = residual_norm(u_) / before;
      if (share <= 1 - sufficient * length * (1 - predicted)) return share * before;
      // The least of the parabola through the squared norms, with the slope of an exact step.
      const double best = length * length / (share * share - 1 + 2 * length);
      length = std::isfinite(best) ? std::clamp(best, 0.1 * length, 0.5 * length) : 0.25 * length;
    }
    return std::nullopt;
  }

  detail::Turns turns_;
  Operator residual_;
  LinearOperator shape_;
  std::vector<std::int32_t> fixed_;
  MakePreconditioner make_;
  solvers::Unknowns unknowns_;
  Memory u_, r_, step_;
  Operator jacobian_;  ///< At `u_`.
  std::optional<LinearOperator> preconditioner_;
  Gmres gmres_;
};

Newton::Newton(const Operator& residual, std::span<const std::int32_t> fixed,
               MakePreconditioner preconditioner, int restart)
    : state_(std::make_shared<State>(residual, fixed, std::move(preconditioner), restart)) {}

NewtonResult Newton::solve(const Memory& u, const NewtonOptions& options) const {
  return state_->solve(u, options);
}

double Newton::residual_norm(const Memory& u) const { return state_->residual_norm(u); }

const Operator& Newton::residual() const noexcept { return state_->residual(); }

}  // namespace kiln
