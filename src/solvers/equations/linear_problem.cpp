#include "form/arguments.hpp"
#include "kiln/solvers/problems.hpp"
#include "solvers/equations/linear_solver.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

solvers::System system_of(const Form& a, const Conditions& conditions) {
  return {a, solvers::space_of(a, 2, "the left side of a == L"), conditions};
}

}  // namespace

struct LinearProblem::State {
  State(const Form& a, Form right, const Conditions& conditions, const SolverOptions& chosen)
      : terms(std::move(right)), options(chosen), solver(system_of(a, conditions), chosen) {
    if (solvers::is_zero(terms)) return;
    require(solvers::space_of(terms, 1, "the right side of a == L") == solver.system().space(),
            "the two sides of the equation have test functions of different spaces");
    load.emplace(terms);
  }

  /// Overwrites `b`, which `load_terms` gave.
  Report solve(const Memory& b, const Form& load_terms, const Function& u, Report report) {
    const solvers::System& system = solver.system();
    const Constraints& constraints = system.constraints();
    solvers::check_unknown(u, system.space());
    const Function given(system.space());
    const Memory x = system.zeros();
    {
      const solvers::Stopwatch setting_up(report.setup_seconds);
      solver.update();
      constraints.load_to_axes(b);
      constraints.impose(given.values());
      system.a().apply(given.values(), x);
      system.unknowns().combine(1, b, -1, x, b);
    }
    const NullSpace& modes = solver.left_null_space();
    if (!modes.state().is_empty()) {
      const Function lifted = given.copy();
      constraints.from_axes(lifted.values());
      modes.state().check_balance(b, load_terms - action(system.form(), lifted));
    }
    x.copy_from(u.values());
    constraints.to_axes(x);
    const SolveResult result = solver.solve(b, x, {options.rtol, options.atol}, report);
    system.unknowns().add(std::vector{1.0}, {&x, 1}, given.values());
    if (!system.fixed().empty() || system.comm().size() > 1)
      solver.null_space().remove(given.values());
    constraints.from_axes(given.values());
    u.values().copy_from(given.values());
    return solvers::finished(std::move(report), result);
  }

  Form terms;
  SolverOptions options;
  solvers::LinearSolver solver;
  std::optional<Load> load;
};

LinearProblem::LinearProblem(const Equation& equation, const Conditions& conditions,
                             const SolverOptions& options) {
  require(equation.right || form::scope_of(equation.left).trial,
          "F == 0 has no trial function, so it needs its unknown: solve(F == 0, u, conditions)");
  state_ =
      equation.right
          ? std::make_shared<State>(equation.left, *equation.right, conditions, options)
          : std::make_shared<State>(lhs(equation.left), rhs(equation.left), conditions, options);
}

Solution LinearProblem::solve() const {
  const Function u(constraints().space());
  return {u, solve(u)};
}

Report LinearProblem::solve(const Function& u) const {
  Report report;
  const Memory b = state_->solver.system().zeros();
  if (state_->load) {
    const solvers::Stopwatch setting_up(report.setup_seconds);
    (*state_->load)(b);
  }
  return state_->solve(b, state_->terms, u, report);
}

Report LinearProblem::solve(const Memory& load, const Function& u) const {
  return state_->solve(solvers::copy_of_load(load, state_->solver.system()), {}, u, {});
}

Report LinearProblem::solve_adjoint(const Memory& load, const Function& z) const {
  return state_->solver.solve_adjoint(load, z);
}

const Matrix& LinearProblem::matrix() const { return state_->solver.system().matrix(); }

const Constraints& LinearProblem::constraints() const noexcept {
  return state_->solver.system().constraints();
}

const NullSpace& LinearProblem::null_space() const {
  state_->solver.update();
  return state_->solver.null_space();
}

LinearOperator LinearProblem::preconditioner() const {
  state_->solver.update();
  return state_->solver.preconditioner();
}

Solution solve(const Equation& equation, const Conditions& conditions,
               const SolverOptions& options) {
  return LinearProblem(equation, conditions, options).solve();
}

Report solve(const Equation& equation, const Function& unknown, const Conditions& conditions,
             const SolverOptions& options) {
  if (form::scope_of(equation.left).trial) {
    return LinearProblem(equation, conditions, options).solve(unknown);
  }
  return NonlinearProblem(equation, unknown, conditions, options).solve();
}

}  // namespace kiln::fe
