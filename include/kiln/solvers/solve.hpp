#pragma once
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "kiln/error.hpp"
#include "kiln/fem/constraints.hpp"
#include "kiln/fem/function.hpp"
#include "kiln/form/form.hpp"

namespace kiln::fe {

/// How a solve went.
struct Report {
  /// Such as "CG with multigrid", after any methods that failed before it.
  std::string method;
  bool converged = false;
  std::int64_t iterations = 0;  ///< Of the linear solves, in all.
  int newton_iterations = 0;
  int load_steps = 0;      ///< 0 unless Newton's method needed them.
  int null_dimension = 0;  ///< The solution is orthogonal to this many modes.
  /// 2-norms over the free entries, with the fields of a mixed space scaled to weigh alike.
  double initial_residual = 0;
  double residual = 0;
  double setup_seconds = 0;
  double solve_seconds = 0;
};

enum class Solver : std::uint8_t {
  automatic,  ///< From the form and its size. If the choice fails, another follows.
  direct,
  iterative,  ///< As `automatic`, but never direct on the whole problem.
  cg,
  minres,
  gmres,
};

enum class Preconditioning : std::uint8_t { automatic, none, jacobi };

struct SolverOptions {
  double rtol = 1e-10;                  ///< As for `SolveOptions`, for each field by its own range.
  double atol = 0;                      ///< A residual below this is enough by itself.
  std::int64_t max_iterations = 10000;  ///< Of each linear solve.
  int max_newton_iterations = 50;       ///< Of each load step.
  Solver solver = Solver::automatic;
  Preconditioning preconditioner = Preconditioning::automatic;
  /// A bilinear form on the same space, to make the preconditioner from in place of the problem's.
  std::optional<Form> preconditioner_form;
  /// Called now and then, with the state so far. What it throws ends the solve.
  std::function<void(const Report&)> progress;
};

/// No condition, one, or a list. Where they meet, the later holds.
struct Conditions : std::vector<Dirichlet> {
  Conditions() = default;
  Conditions(const Dirichlet& one) : vector{one} {}
  Conditions(std::initializer_list<Dirichlet> several) : vector(several) {}
  Conditions(std::vector<Dirichlet> several) : vector(std::move(several)) {}
};

/// A function that knows how it was found.
class Solution : public Function {
 public:
  Solution(const Function& values, Report report) : Function(values), report_(std::move(report)) {}

  [[nodiscard]] const Report& report() const noexcept { return report_; }

 private:
  Report report_;
};

/// The message says why each method stopped, and what to try.
class NotConverged : public Error {
 public:
  explicit NotConverged(const std::string& message) : Error(ErrorKind::invalid_argument, message) {}
};

// Both are collective. They throw `NotConverged`, or another `Error` if the problem is ill-posed.

/// Solves `a == L`.
[[nodiscard]] Solution solve(const Equation& equation, const Conditions& conditions = {},
                             const SolverOptions& options = {});

/// Solves `a == L`, or `F == 0` by Newton's method, starting from `unknown`. If that fails,
/// `unknown` keeps its values.
Report solve(const Equation& equation, const Function& unknown, const Conditions& conditions = {},
             const SolverOptions& options = {});

}  // namespace kiln::fe
