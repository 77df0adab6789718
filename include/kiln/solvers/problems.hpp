#pragma once
#include <memory>

#include "kiln/fem/assemble.hpp"
#include "kiln/solvers/null_space.hpp"
#include "kiln/solvers/solve.hpp"
#include "kiln/time_stepping.hpp"

// Problems that keep their operators and preconditioner from one solve to the next. Each solve
// reads the present values of all functions, constants and conditions, and throws as `solve` does.
// Copies share a problem, which is for one thread at a time. All calls are collective.
namespace kiln::fe {

/// `a == L`.
class LinearProblem {
 public:
  explicit LinearProblem(const Equation& equation, const Conditions& conditions = {},
                         const SolverOptions& options = {});

  [[nodiscard]] Solution solve() const;
  /// Starts from `u`, which L may name, and leaves the solution there.
  Report solve(const Function& u) const;
  /// The same with an assembled vector in place of L.
  Report solve(const Memory& load, const Function& u) const;
  /// Overwrites z so that a(w, z) = load . w for all w. Both are zero where conditions hold. It
  /// shares the preconditioner of `solve`.
  Report solve_adjoint(const Memory& load, const Function& z) const;

  [[nodiscard]] const Matrix& matrix() const;
  [[nodiscard]] const Constraints& constraints() const noexcept;
  [[nodiscard]] const NullSpace& null_space() const;
  /// Approximates the inverse on the free entries, in the nodes' axes.
  [[nodiscard]] LinearOperator preconditioner() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// `F == 0`, where F is linear in a test function and names `unknown`.
class NonlinearProblem {
 public:
  NonlinearProblem(const Equation& equation, const Function& unknown,
                   const Conditions& conditions = {}, const SolverOptions& options = {});

  /// Starts from the unknown's values, which it keeps if that fails.
  Report solve() const;
  /// As for a linear problem, with the Jacobian at the unknown's present values.
  Report solve_adjoint(const Memory& load, const Function& z) const;

  [[nodiscard]] const Constraints& constraints() const noexcept;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// `F == 0`, where F names `u` and its derivative in time, `rate`: a function in the same space.
/// F and the conditions may name `time`.
///
///   TransientProblem heat(c * rate * v * dx + k * dot(grad(u), grad(v)) * dx == 0, u, rate, time,
///                         Dirichlet(V, sin(time), "end"));
///   for (int step = 0; step < 100; ++step) heat.advance(0.01);
class TransientProblem {
 public:
  TransientProblem(const Equation& equation, const Function& u, const Function& rate,
                   const Constant& time, const Conditions& conditions = {},
                   TimeScheme scheme = TimeScheme::bdf2, const SolverOptions& options = {});

  /// Takes `u`, `rate` and `time` a step further. If that fails they stay as they were, and a
  /// shorter step may be tried.
  Report advance(double step) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln::fe
