#include "solvers/nonlinear.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"

namespace kiln::solvers {

void check_options(const NewtonOptions& options) {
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

double target_residual(const NewtonOptions& options, double initial_residual) {
  return std::max(options.rtol * initial_residual, options.atol);
}

struct NewtonIteration::Run {
  const Memory& u;
  const NewtonOptions& options;
  NewtonResult result;
  double target = 0;
  double first_magnitude = 0;
  double forcing = options.loosest_linear_rtol;
  bool is_first = true;
  bool has_stalled = false;
  bool is_wary = false;  ///< A venture has failed.
  int short_steps = 0;   ///< In a row.
  std::optional<Gauge::Verdict> verdict;
};

NewtonIteration::NewtonIteration(NonlinearSystem& system, const LinearOperator& jacobian,
                                 std::span<const std::int32_t> fixed)
    : system_(system),
      jacobian_(jacobian),
      unknowns_(jacobian, fixed),
      gauge_(jacobian, unknowns_),
      trial_(jacobian.allocate_vector()),
      r_(jacobian.allocate_vector()),
      step_(jacobian.allocate_vector()) {}

double NewtonIteration::residual_norm(const Memory& u) {
  system_.residual(u, r_);
  return unknowns_.norm(r_);
}

/// Steps follow the residual's norm until that has met its target or can fall no further, and from
/// then on the gauge.
NewtonResult NewtonIteration::solve(const Memory& u, const NewtonOptions& options, Goal goal,
                                    double earlier_residual) {
  check_options(options);
  is_linearised_ = false;
  Run run{u, options};
  NewtonResult& result = run.result;
  result.residual = result.initial_residual = residual_norm(u);
  run.target = target_residual(options, std::max(result.initial_residual, earlier_residual));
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

bool NewtonIteration::is_near(const Memory& u, double rtol, double& first_magnitude) {
  is_linearised_ = false;
  return judge(u, rtol, first_magnitude).is_near;
}

void NewtonIteration::linearise(const Memory& u) {
  if (!std::exchange(is_linearised_, true)) system_.linearise(u);
}

/// Leaves the residual in `r_`, and the Jacobian at `u`.
Gauge::Verdict NewtonIteration::judge(const Memory& u, double rtol, double& first_magnitude) {
  linearise(u);
  gauge_.measure_rows(step_, r_);
  return gauge_.judge(u, r_, residual_norm(u), rtol, first_magnitude);
}

/// Sets the status after a step, which is `iteration_limit` while there is more to do.
void NewtonIteration::assess(Run& run, Goal goal, Step step) {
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

/// Leaves Newton's step in `step_`.
SolveResult NewtonIteration::find_step(Run& run, bool is_accurate, double rtol) {
  linearise(run.u);
  step_.zero();
  const SolveResult linear = system_.find_step(
      r_, step_, {rtol, is_accurate, std::exchange(run.is_first, false), run.options});
  run.result.linear_iterations += linear.iterations;
  return linear;
}

NewtonIteration::Step NewtonIteration::plain_step(Run& run) {
  const SolveResult linear = find_step(run, false, run.forcing);
  const double rounding = jacobian_.precision() == Precision::fp64 ? 1e-14 : 1e-6;
  if (linear.converged() && unknowns_.norm(step_) <= rounding * unknowns_.norm(run.u)) {
    return Step::negligible;
  }
  const double before = run.result.residual;
  const bool is_long = unknowns_.norm(step_) > std::sqrt(rounding) * unknowns_.norm(run.u);
  const bool has_ventured = system_.can_retry() && is_long && !run.is_wary && venture(run);
  if (!has_ventured &&
      !search(run, linear.residual / before, [&](double norm) { return norm / before; })) {
    return Step::failed;
  }
  run.short_steps = run.result.residual > 0.9 * before ? run.short_steps + 1 : 0;
  if (system_.can_retry() && run.short_steps >= 5) return Step::failed;
  // Eisenstat and Walker's second choice, but no tighter than the target needs.
  const double rate = run.result.residual / before;
  run.forcing = std::min(run.options.loosest_linear_rtol,
                         std::max(0.9 * rate * rate, 0.5 * run.target / run.result.residual));
  return Step::taken;
}

/// A good step may raise the residual in stiff modes, as when it stretches a beam that it bends. So
/// whole steps go on while they may end below where they began. If not, all is as it was.
bool NewtonIteration::venture(Run& run) {
  const int most = std::min(12, run.options.max_iterations - run.result.iterations);
  const Memory first_step = step_;
  trial_.copy_from(run.u);
  double last = run.result.residual;
  for (int steps = 1, rises = 0;; ++steps) {
    unknowns_.add(std::vector{-1.0}, {&step_, 1}, trial_);
    const double norm = residual_norm(trial_);
    if (norm < 0.9 * run.result.residual) {
      run.u.copy_from(trial_);
      is_linearised_ = false;
      run.result.residual = norm;
      run.result.iterations += steps;
      run.is_wary = false;
      return true;
    }
    rises = norm > std::exchange(last, norm) ? rises + 1 : 0;
    if (!std::isfinite(norm) || rises == 3 || steps >= most) break;
    if (steps == 1) step_ = jacobian_.allocate_vector();
    run.is_wary = true;
    is_linearised_ = false;
    system_.linearise(trial_);
    step_.zero();
    if (!system_.find_step(r_, step_, {run.options.loosest_linear_rtol, false, false, run.options}))
      break;
  }
  step_ = first_step;
  return false;
}

/// A step that is solved for accurately, and so measures the error. Rounding in the largest rows
/// may hide any descent of the norm, so the search looks at the rows over their sizes.
NewtonIteration::Step NewtonIteration::scaled_step(Run& run, const Gauge::Verdict& verdict) {
  const double reduction =
      std::min(std::max(0.5 * verdict.target / run.result.residual, gauge_.least_reduction()),
               run.options.loosest_linear_rtol);
  const bool is_solved = find_step(run, true, reduction).converged();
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
bool NewtonIteration::search(Run& run, double predicted,
                             const std::function<double(double)>& share_left) {
  constexpr double sufficient = 1e-4, shortest = 1e-6;
  // Where the Jacobian nearly vanishes, far less than the shortest step may still be too much.
  for (double length = 1, share = 1; length >= (share < 2 ? shortest : 1e-24) && predicted < 1;) {
    trial_.copy_from(run.u);
    unknowns_.add(std::vector{-length}, {&step_, 1}, trial_);
    const double norm = residual_norm(trial_);
    share = share_left(norm);
    if (share <= 1 - sufficient * length * (1 - predicted)) {
      run.u.copy_from(trial_);
      is_linearised_ = false;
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

}  // namespace kiln::solvers
