#include "kiln/newton.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "runtime/turns.hpp"
#include "solvers/flexible_gmres.hpp"
#include "solvers/gauge.hpp"
#include "solvers/nonlinear.hpp"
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
        gauge_(jacobian_, unknowns_),
        gmres_(solvers::flexible_gmres(
            jacobian_, fixed,
            LinearOperator(
                shape_.device(), shape_.size(),
                [this](const Memory& x, const Memory& y) { preconditioner_.value().apply(x, y); },
                shape_.precision()),
            restart)) {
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

  /// Steps follow the residual's norm until that has met its target or can fall no further, and
  /// from then on the gauge.
  NewtonResult solve(const Memory& u, const NewtonOptions& options, Goal goal) {
    solvers::check_vector("the solution", u, shape_);
    solvers::check_options(options);
    const auto turn = turns_.take(shape_.device());
    Run run{u, options};
    NewtonResult& result = run.result;
    result.residual = result.initial_residual = residual_norm(u);
    run.target = solvers::target_residual(options, result.initial_residual);
    u_.copy_from(u);
    if (goal == Goal::accuracy) run.target = HUGE_VAL;
    assess(run, goal, Step::taken);
    if (options.progress) options.progress(result);
    while (result.status == NewtonStatus::iteration_limit &&
           result.iterations < options.max_iterations) {
      const int before = result.iterations;
      assess(run, goal, run.verdict ? scaled_step(run, *run.verdict) : plain_step(run));
      if (options.progress && result.iterations > before) options.progress(result);
    }
    if (run.has_stalled && !result.converged()) result.status = NewtonStatus::no_descent;
    return result;
  }

  bool is_near(const Memory& u, double rtol, double& first_magnitude) {
    const auto turn = turns_.take(shape_.device());
    return judge(u, rtol, first_magnitude).is_near;
  }

 private:
  enum class Step : std::uint8_t { taken, negligible, failed };

  struct Run {
    const Memory& u;
    const NewtonOptions& options;
    NewtonResult result;
    double target = 0;
    double first_magnitude = 0;
    double forcing = options.loosest_linear_rtol;
    bool is_stale = true;
    bool has_stalled = false;
    std::optional<solvers::Gauge::Verdict> verdict;
  };

  /// Leaves the residual in `r_`, and the Jacobian at `u`.
  solvers::Gauge::Verdict judge(const Memory& u, double rtol, double& first_magnitude) {
    u_.copy_from(u);
    gauge_.measure_rows(step_, r_);
    return gauge_.judge(u, r_, residual_norm(u), rtol, first_magnitude);
  }

  /// Sets the status after a step, which is `iteration_limit` while there is more to do.
  void assess(Run& run, Goal goal, Step step) {
    NewtonResult& result = run.result;
    result.status = NewtonStatus::converged;
    if (!std::isfinite(result.residual)) result.status = NewtonStatus::not_finite;
    if (!result.converged() || result.residual <= run.options.atol) return;
    if (step != Step::taken && (run.verdict || goal == Goal::descent)) {
      if (step == Step::failed) result.status = NewtonStatus::no_descent;
      return;
    }
    if (run.verdict || step != Step::taken || result.residual <= run.target) {
      run.has_stalled |= step == Step::failed;
      run.verdict = judge(run.u, run.options.rtol, run.first_magnitude);
      if (run.verdict->is_void && run.has_stalled) result.status = NewtonStatus::no_descent;
      if (run.verdict->is_accurate) return;
    }
    result.status = NewtonStatus::iteration_limit;
  }

  /// Leaves Newton's step in `step_`. `call` is `Method::iterate` or `Method::solve`.
  SolveResult find_step(Run& run, decltype(&solvers::Method::solve) call, double rtol) {
    if (run.is_stale) {
      preconditioner_.reset();
      preconditioner_ = make_(jacobian_, fixed_);
    }
    step_.zero();
    const SolveResult linear =
        (*gmres_.*call)(r_, step_, {rtol, run.options.max_linear_iterations});
    run.result.linear_iterations += linear.iterations;
    run.is_stale = linear.iterations > run.options.keep_preconditioner_up_to;
    return linear;
  }

  Step plain_step(Run& run) {
    const SolveResult linear = find_step(run, &solvers::Method::iterate, run.forcing);
    const double rounding = shape_.precision() == Precision::fp64 ? 1e-14 : 1e-6;
    if (linear.converged() && unknowns_.norm(step_) <= rounding * unknowns_.norm(run.u)) {
      return Step::negligible;
    }
    const double before = run.result.residual;
    if (!search(run, linear.residual / before, [&](double norm) { return norm / before; })) {
      return Step::failed;
    }
    // Eisenstat and Walker's second choice, but no tighter than the target needs.
    const double rate = run.result.residual / before;
    run.forcing = std::min(run.options.loosest_linear_rtol,
                           std::max(0.9 * rate * rate, 0.5 * run.target / run.result.residual));
    return Step::taken;
  }

  /// A step that is solved for accurately, and so measures the error. Rounding in the largest rows
  /// may hide any descent of the norm, so the search looks at the rows over their sizes.
  Step scaled_step(Run& run, const solvers::Gauge::Verdict& verdict) {
    const double reduction =
        std::min(std::max(0.5 * verdict.target / run.result.residual, gauge_.least_reduction()),
                 run.options.loosest_linear_rtol);
    const bool is_solved = find_step(run, &solvers::Method::solve, reduction).converged();
    const bool is_last = is_solved && gauge_.mean_magnitude(step_) <= verdict.negligible;
    const double before = gauge_.roundings(r_, verdict.magnitude);
    const bool has_moved = search(run, 0, [&](double norm) {
      const double after = gauge_.roundings(r_, verdict.magnitude);
      return std::isfinite(norm) && (is_last || after <= 1) ? 0 : after / before;
    });
    if (!has_moved) return Step::failed;
    return is_last ? Step::negligible : Step::taken;
  }

  /// Moves the iterate along `-step_`, if that leaves enough less of the residual. `share_left`
  /// measures that from the norm of `r_`, and the linear model says that it is `predicted`.
  bool search(Run& run, double predicted, const std::function<double(double)>& share_left) {
    constexpr double sufficient = 1e-4, shortest = 1e-6;
    for (double length = 1; length >= shortest && predicted < 1;) {
      u_.copy_from(run.u);
      unknowns_.add(std::vector{-length}, {&step_, 1}, u_);
      const double norm = residual_norm(u_);
      const double share = share_left(norm);
      if (share <= 1 - sufficient * length * (1 - predicted)) {
        run.u.copy_from(u_);
        run.result.residual = norm;
        ++run.result.iterations;
        return true;
      }
      // The least of the parabola through the squared norms, with the slope of an exact step.
      const double best = length * length / (share * share - 1 + 2 * length);
      length = std::isfinite(best) ? std::clamp(best, 0.1 * length, 0.5 * length) : 0.25 * length;
    }
    return false;
  }

  detail::Turns turns_;
  Operator residual_;
  LinearOperator shape_;
  std::vector<std::int32_t> fixed_;
  MakePreconditioner make_;
  la::Unknowns unknowns_;
  Memory u_, r_, step_;
  Operator jacobian_;  ///< At `u_`.
  std::optional<LinearOperator> preconditioner_;
  solvers::Gauge gauge_;
  std::shared_ptr<solvers::Method> gmres_;
};

Newton::Newton(const Operator& residual, std::span<const std::int32_t> fixed,
               MakePreconditioner preconditioner, int restart)
    : state_(std::make_shared<State>(residual, fixed, std::move(preconditioner), restart)) {}

NewtonResult Newton::solve(const Memory& u, const NewtonOptions& options) const {
  return pursue(Goal::both, u, options);
}

NewtonResult Newton::pursue(Goal goal, const Memory& u, const NewtonOptions& options) const {
  return state_->solve(u, options, goal);
}

bool Newton::is_near(const Memory& u, double rtol, double& first_magnitude) const {
  return state_->is_near(u, rtol, first_magnitude);
}

double Newton::residual_norm(const Memory& u) const { return state_->residual_norm(u); }

const Operator& Newton::residual() const noexcept { return state_->residual(); }

}  // namespace kiln
