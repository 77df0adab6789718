#include "kiln/time_stepping.hpp"

#include <algorithm>
#include <cmath>

#include "solvers/method.hpp"
#include "solvers/nonlinear.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// Checks the problem, and gives a new vector like its solution.
Memory vector_for(const ImplicitProblem& problem) {
  const LinearOperator shape(problem.solver.residual());
  solvers::check_vector("the offset of an implicit problem", problem.offset, shape);
  require(static_cast<bool>(problem.prepare), "an implicit problem needs its `prepare` function");
  return shape.allocate_vector();
}

void check_step(double step) {
  require(step > 0 && std::isfinite(step), "a time step must be positive and finite, not {}", step);
}

}  // namespace

void solvers::take_step(TimeScheme scheme, TimeStepper::History& history,
                        const VectorKernels& vectors, const Memory& u, double step,
                        const Memory& offset, const Memory& next,
                        const std::function<bool(double, double)>& solve) {
  check_step(step);
  // The slope, at the new time, of the parabola through three solutions; a ratio of 0 gives a line.
  const bool looks_back = scheme == TimeScheme::bdf2 && history.last_step > 0;
  const double ratio = looks_back ? step / history.last_step : 0;
  vectors.copy(u, offset);
  vectors.scale(-(1 + ratio) / step, offset);
  if (looks_back) vectors.axpy(ratio * ratio / (1 + ratio) / step, history.previous, offset);
  next.copy_from(u);
  if (!solve(history.time + step, (1 + 2 * ratio) / (1 + ratio) / step)) return;
  history.previous.copy_from(u);
  history.time += step;
  history.last_step = step;
  u.copy_from(next);
}

TimeStepper::TimeStepper(ImplicitProblem problem, TimeScheme scheme)
    : problem_(std::move(problem)),
      scheme_(scheme),
      vectors_(problem_.solver.residual().device()),
      history_{.previous = vector_for(problem_)},
      next_(vector_for(problem_)) {
  history_.previous.zero();
}

NewtonResult TimeStepper::advance(const Memory& u, double step, const NewtonOptions& options) {
  solvers::check_vector("the solution", u, problem_.solver.residual());
  NewtonResult result;
  solvers::take_step(scheme_, history_, vectors_, u, step, problem_.offset, next_,
                     [&](double time, double shift) {
                       problem_.prepare(time, shift);
                       result = problem_.solver.solve(next_, options);
                       return result.converged();
                     });
  return result;
}

PseudoTransient::PseudoTransient(ImplicitProblem problem, double first_step)
    : problem_(std::move(problem)),
      vectors_(problem_.solver.residual().device()),
      history_{.step = first_step},
      next_(vector_for(problem_)) {}

double PseudoTransient::steady_residual(const Memory& u) const {
  problem_.offset.zero();
  problem_.prepare(0, 0);
  return problem_.solver.residual_norm(u);
}

NewtonResult PseudoTransient::solve(const Memory& u, const NewtonOptions& options) {
  constexpr double least_growth = 1.5, most_growth = 10, longest_step = 1e100;
  constexpr int most_failures = 12;
  solvers::check_vector("the solution", u, problem_.solver.residual());
  check_step(history_.step);
  solvers::check_options(options);
  history_.residual = steady_residual(u);
  if (history_.steps == 0) history_.initial_residual = history_.residual;
  const auto so_far = [&](NewtonStatus status) {
    return NewtonResult{status, static_cast<int>(history_.steps), history_.linear_iterations,
                        history_.initial_residual, history_.residual};
  };
  if (!std::isfinite(history_.residual)) return so_far(NewtonStatus::not_finite);

  const double target = solvers::target_residual(options, history_.initial_residual);
  const NewtonOptions one_iteration{.rtol = 0,
                                    .max_iterations = 1,
                                    .loosest_linear_rtol = options.loosest_linear_rtol,
                                    .max_linear_iterations = options.max_linear_iterations};
  // One large row can meet the target by itself, while the rest is still far from steady.
  double first_magnitude = 0;
  const auto is_near = [&] {
    return history_.residual <= options.atol ||
           (history_.residual <= target &&
            problem_.solver.is_near(u, options.rtol, first_magnitude));
  };
  bool is_over = is_near();
  for (int failures = 0; !is_over;) {
    if (history_.steps >= options.max_iterations) return so_far(NewtonStatus::iteration_limit);
    vectors_.copy(u, problem_.offset);
    vectors_.scale(-1 / history_.step, problem_.offset);
    problem_.prepare(0, 1 / history_.step);
    next_.copy_from(u);
    const NewtonResult attempt =
        problem_.solver.pursue(Newton::Goal::descent, next_, one_iteration);
    history_.linear_iterations += attempt.linear_iterations;
    const double residual = steady_residual(next_);
    if (attempt.iterations == 0 || !(residual < most_growth * history_.residual)) {
      is_over = ++failures == most_failures;
      if (is_over && history_.residual > target) return so_far(NewtonStatus::no_descent);
      history_.step /= 4;
      continue;
    }
    // Switched evolution relaxation, which also presses on wherever the linear model held.
    const bool was_linear = attempt.residual < 0.5 * attempt.initial_residual;
    const double growth = history_.residual / residual * (was_linear ? least_growth : 1);
    history_.step = std::min(history_.step * std::min(growth, most_growth), longest_step);
    history_.residual = residual;
    ++history_.steps;
    failures = 0;
    u.copy_from(next_);
    is_over = is_near();
    if (options.progress) {
      options.progress(so_far(is_over ? NewtonStatus::converged : NewtonStatus::iteration_limit));
    }
  }
  NewtonOptions silent = options;
  silent.progress = nullptr;
  const NewtonResult last = problem_.solver.pursue(Newton::Goal::accuracy, u, silent);
  history_.linear_iterations += last.linear_iterations;
  history_.residual = last.residual;
  return so_far(last.status);
}

}  // namespace kiln
