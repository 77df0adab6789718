#include <algorithm>
#include <cmath>

#include "form/scalar.hpp"
#include "kiln/solvers/problems.hpp"
#include "solvers/equations/first_guess.hpp"
#include "solvers/equations/linear_solver.hpp"
#include "solvers/equations/terms.hpp"
#include "solvers/nonlinear.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using solvers::NewtonGoal;

bool names(const Form& form, const Function& u) {
  const form::Leaf& own = *Expr(u).entries()[0]->leaf;
  return std::ranges::any_of(solvers::symbols_of(form),
                             [&](const auto& symbol) { return is_same(*symbol, *own.symbol); });
}

solvers::System jacobian_of(const Form& residual, const Function& u, const Conditions& conditions) {
  const FunctionSpace space = solvers::space_of(residual, 1, "F in F == 0");
  solvers::check_unknown(u, space);
  require(names(residual, u), "F in F == 0 does not name the unknown");
  return {derivative(residual, u), space, conditions};
}

std::string describe(const NewtonResult& result) {
  if (result.status == NewtonStatus::not_finite) return "F was NaN or infinite";
  return fmt::format(
      "{} after {} iterations, at a residual of {:.3g}",
      result.status == NewtonStatus::no_descent ? "no step made progress" : "it stopped",
      result.iterations, result.residual);
}

}  // namespace

/// Newton's iteration sees the free entries alone, in the nodes' axes and the fields' units. Load
/// steps go from the first guess u0 to the problem, by F(u) = (1 - share) F(u0) with that share of
/// the change in the fixed values. For dead loads that is the usual stepping.
struct NonlinearProblem::State final : solvers::NonlinearSystem {
  State(const Form& f, const Function& unknown, const Conditions& conditions,
        const SolverOptions& chosen)
      : terms(f),
        u(unknown),
        given(conditions),
        options(chosen),
        linear(jacobian_of(f, unknown, conditions), chosen),
        load(f) {}

  /// Gives the unknown these free entries, and the present fixed ones.
  void set(const Memory& scaled) const {
    scaling.unscale(scaled, u.values());
    vectors.axpy(1, held, u.values());
    constraints.from_axes(u.values());
  }

  /// Of the unknown as it is, unscaled.
  void evaluate(const Memory& r) const {
    load(r);
    constraints.load_to_axes(r);
    if (share < 1) vectors.axpy(share - 1, first_residual, r);
  }

  void residual(const Memory& scaled, const Memory& r) override {
    set(scaled);
    evaluate(work);
    modes.value().balance(work);
    scaling.unscale(work, r);
  }

  void linearise(const Memory& scaled) override {
    set(scaled);
    const solvers::Stopwatch setting_up(report.setup_seconds);
    linear.update(true);
  }

  SolveResult find_step(const Memory& r, const Memory& step, const Request& request) override {
    const Memory x = system.zeros();
    scaling.scale(r, work);
    SolveResult result =
        linear.solve(work, x, {.rtol = request.rtol, .judges_each_field = false}, report);
    if (system.field_count() > 1 && !is_linear) refine(x, request.rtol, result);
    ++report.newton_iterations;
    scaling.scale(x, step);
    // The linear solver has units of its own.
    if (result.initial_residual > 0)
      result.residual *= system.unknowns().norm(r) / result.initial_residual;
    return result;
  }

  /// A step's error may dwarf a field that is small beside another, as a slow flow is beside the
  /// pressure that bears its weight. So the solve goes on until each field is known to `rtol`.
  void refine(const Memory& x, double rtol, SolveResult& result) {
    constexpr double rounding = 1e-15;
    la::Unknowns& unknowns = system.unknowns();
    const Memory next = system.zeros();
    for (double reached = rtol; reached > 10 * rounding;) {
      scaling.scale(x, next);
      const double length = unknowns.norm(next);
      unknowns.combine(1, u.values(), -1, x, next);
      scaling.scale(next, next);
      const double further = scaling.further_reduction(next, 0);
      const double wanted = std::max(rtol * further * unknowns.norm(next) / length, rounding);
      if (further == 1 || !(wanted < 0.1 * reached)) return;
      const double reduction = wanted / std::exchange(reached, wanted);
      result.residual =
          linear.solve(work, x, {.rtol = reduction, .judges_each_field = false}, report).residual;
    }
  }

  [[nodiscard]] bool can_retry() const override { return !is_linear; }

  [[nodiscard]] NewtonOptions newton_options(double rtol) {
    NewtonOptions newton{.rtol = rtol,
                         .atol = std::max(options.atol, least_residual),
                         .max_iterations = options.max_newton_iterations,
                         .loosest_linear_rtol = is_linear ? std::max(0.5 * rtol, 1e-14) : 1e-3};
    newton.progress = [this](const NewtonResult& state) {
      report.residual = state.residual;
      if (options.progress) options.progress(report);
    };
    return newton;
  }

  /// Moves the fixed values to their share, and the free ones with them by one linear step, so that
  /// the cells at the boundary do not take all of the change. Gives that step's residual.
  double lift(const Memory& y, double rtol) {
    const Memory next = system.zeros(), change = system.zeros(), r = system.zeros();
    vectors.axpy(share, last_held, next);
    vectors.axpy(1 - share, first_held, next);
    change.copy_from(next);
    vectors.axpy(-1, held, change);
    if (system.comm().sum(vectors.norm(change)) == 0) return 0;
    linearise(y);
    residual(y, r);
    system.a().apply(change, work);
    scaling.unscale(work, change);
    system.unknowns().combine(1, r, 1, change, r);
    const NewtonOptions newton = newton_options(rtol);
    find_step(r, change, {.rtol = newton.loosest_linear_rtol, .options = newton});
    system.unknowns().combine(1, y, -1, change, y);
    held.copy_from(next);
    return system.unknowns().norm(r);
  }

  /// Solves for the present share, from `y`.
  NewtonResult approach(const Memory& y) {
    const double rtol = share < 1 ? std::max(options.rtol, 1e-4) : options.rtol;
    const double lifted = lift(y, rtol);
    NewtonResult result = iteration->solve(y, newton_options(rtol), NewtonGoal::both, lifted);
    if (report.initial_residual == 0)
      report.initial_residual = std::max(lifted, result.initial_residual);
    // A Jacobian may lose modes on the way, as a body does its rotations under stress.
    while (result.converged() && modes->dimension() > 0) {
      linearise(y);
      if (linear.left_null_space().dimension() >= modes->dimension()) break;
      modes = linear.left_null_space();
      result = iteration->solve(y, newton_options(rtol), NewtonGoal::both, report.initial_residual);
    }
    const double further = result.converged() && share == 1 ? scaling.further_reduction(y) : 1;
    if (further < 1)
      (void)iteration->solve(y, newton_options(further * rtol), NewtonGoal::accuracy);
    return result;
  }

  /// Gives the scaled unknown.
  Memory start() {
    const solvers::Stopwatch setting_up(report.setup_seconds);
    share = 1;
    evaluate(first_residual);
    if (!std::isfinite(system.unknowns().norm(first_residual))) {
      throw NotConverged("F is NaN or infinite at the first guess, which is the unknown's values");
    }
    linear.update();
    modes = linear.left_null_space();
    scaling.measure();
    if (!iteration) iteration.emplace(*this, scaling.of_operator(system.a()), system.fixed());

    scaling.unscale(first_residual, work);
    least_residual = modes->state().is_empty() ? 0 : 1e-13 * system.unknowns().norm(work);

    Memory y = system.zeros();
    first_held.copy_from(u.values());
    constraints.to_axes(first_held);
    scaling.scale(first_held, y);
    system.unknowns().scale(1, first_held, work);
    vectors.axpy(-1, work, first_held);
    held.copy_from(first_held);
    constraints.impose(last_held);
    return y;
  }

  /// The load is that of the linear problem with the same solution.
  void check_balance(const Memory& y) {
    if (modes->state().is_empty()) return;
    const Memory b = system.zeros();
    scaling.unscale(y, work);
    system.a().apply(work, b);
    evaluate(work);
    system.unknowns().combine(1, b, -1, work, b);
    try {
      modes->state().check_balance(b, terms);
    } catch (const Error& error) {
      fail(error.kind(), "{}{}", error.what(),
           is_linear
               ? ""
               : ". If it is only the Jacobian that is singular here, try another first guess");
    }
  }

  /// If no part of the way can be gone, it tries once from another guess.
  void solve(const Function& guess) {
    try {
      return step_loads();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid_argument || is_linear || report.load_steps > 0) throw;
      if (!solves_from_another_guess(guess)) throw;
    }
  }

  /// Of the unknown once it has the conditions' values.
  double whole_residual() {
    constraints.to_axes(u.values());
    constraints.impose(u.values());
    constraints.from_axes(u.values());
    share = 1;
    evaluate(work);
    return system.unknowns().norm(work);
  }

  bool solves_from_another_guess(const Function& guess) {
    try {
      u.values().copy_from(guess.values());
      const double before = whole_residual();
      u.values().copy_from(guess.values());
      if (!solvers::improve_guess(load, u, given)) return false;
      step_loads();
      // With no solution, the other guess may be so large that any residual passes for rounding.
      return !(whole_residual() > 0.1 * before);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::invalid_argument) throw;
      return false;
    }
  }

  void step_loads() {
    constexpr double shortest_step = 1.0 / 1024;
    const Memory y = start(), kept = system.zeros(), kept_held = system.zeros();
    for (double reached = 0, step = 1; reached < 1;) {
      kept.copy_from(y);
      kept_held.copy_from(held);
      share = std::min(reached + step, 1.0);
      const int before = report.newton_iterations;
      std::string failure;
      try {
        const NewtonResult result = approach(y);
        if (!result.converged()) failure = describe(result);
      } catch (const NotConverged& error) {
        // The first Jacobian is the same for a shorter step.
        if (report.newton_iterations == before) {
          throw NotConverged(fmt::format("with the Jacobian at the {}, {}",
                                         reached > 0 ? "last load step" : "first guess",
                                         error.what()));
        }
        failure = error.what();
      }
      if (failure.empty()) {
        if (step < 1 || reached > 0) ++report.load_steps;
        reached = share;
        if (report.newton_iterations - before <= 8) step *= 2;
        continue;
      }
      step = (share - reached) / 2;
      if (step < shortest_step || is_linear || report.load_steps >= 200) {
        throw NotConverged(fmt::format(
            "Newton's method did not converge, even in steps, beyond {:.3g}% of the way from the "
            "first guess: {}. The problem may have no solution, or need a better guess",
            100 * reached, failure));
      }
      y.copy_from(kept);
      held.copy_from(kept_held);
    }
    set(y);
    check_balance(y);
  }

  Form terms;
  Function u;
  Conditions given;
  SolverOptions options;
  solvers::LinearSolver linear;
  Load load;
  const solvers::System& system = linear.system();
  const Constraints& constraints = system.constraints();
  bool is_linear = !names(system.form(), u);
  VectorKernels vectors{u.space().device()};
  solvers::Scaling scaling{system};
  std::optional<solvers::NewtonIteration> iteration;
  std::optional<NullSpace> modes;  ///< That residuals are balanced against.
  /// The fixed values, with zeros between: now, in the first guess, and as the conditions say.
  Memory held = system.zeros(), first_held = system.zeros(), last_held = system.zeros();
  Memory first_residual = system.zeros(), work = system.zeros();
  double share = 1;
  double least_residual = 0;  ///< What balancing leaves by rounding.
  Report report;
};

NonlinearProblem::NonlinearProblem(const Equation& equation, const Function& unknown,
                                   const Conditions& conditions, const SolverOptions& options)
    : state_(
          std::make_shared<State>(equation.right ? equation.left - *equation.right : equation.left,
                                  unknown, conditions, options)) {}

Report NonlinearProblem::solve() const {
  State& state = *state_;
  const Function guess = state.u.copy();
  state.report = {};
  double seconds = 0;
  try {
    const solvers::Stopwatch solving(seconds);
    state.solve(guess);
  } catch (...) {
    state.u.values().copy_from(guess.values());
    throw;
  }
  Report report = state.report;
  report.method = report.method.empty() ? "Newton" : "Newton, and " + report.method;
  report.converged = true;
  report.null_dimension = state.modes->dimension();
  report.solve_seconds = seconds - report.setup_seconds;
  return report;
}

Report NonlinearProblem::solve_adjoint(const Memory& load, const Function& z) const {
  return state_->linear.solve_adjoint(load, z);
}

const Constraints& NonlinearProblem::constraints() const noexcept { return state_->constraints; }

}  // namespace kiln::fe
