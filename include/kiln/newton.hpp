#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "kiln/preconditioners.hpp"

namespace kiln {

namespace solvers {
enum class NewtonGoal : std::uint8_t;
}

enum class NewtonStatus : std::uint8_t {
  converged,
  iteration_limit,
  no_descent,  ///< No step along the last direction reduced the residual.
  not_finite,  ///< The residual at the first guess is a NaN or an infinity.
};

struct NewtonResult {
  NewtonStatus status = NewtonStatus::converged;
  int iterations = 0;
  std::int64_t linear_iterations = 0;
  double initial_residual = 0;  ///< The 2-norm over the free entries, at the start.
  double residual = 0;

  [[nodiscard]] bool converged() const noexcept { return status == NewtonStatus::converged; }
  explicit operator bool() const noexcept { return converged(); }
};

struct NewtonOptions {
  /// Stop when the solution meets `rtol`, as for `SolveOptions` or as far as rounding allows, or
  /// when the residual's norm is below `atol`.
  double rtol = 1e-10;
  double atol = 0;
  int max_iterations = 50;
  /// The loosest relative tolerance of a linear solve. Later ones tighten as the residual falls.
  double loosest_linear_rtol = 0.1;
  std::int64_t max_linear_iterations = 1000;
  /// Within a solve, the preconditioner is kept while GMRES needs no more iterations than this.
  std::int64_t keep_preconditioner_up_to = 0;
  /// Called before the first iteration and after each. Until the tolerance is met, the status is
  /// `iteration_limit`.
  std::function<void(const NewtonResult&)> progress;
};

/// Solves residual(u) = 0 by Newton's method, with the Jacobian that `Operator::linearize` derives,
/// GMRES, and a backtracking line search. Copies share it, and threads take turns.
class Newton {
 public:
  using MakePreconditioner =
      std::function<LinearOperator(const Operator& jacobian, std::span<const std::int32_t> fixed)>;

  /// The entries listed in `fixed` keep their values, and their equations are dropped. GMRES
  /// restarts after `restart` iterations. The Jacobian keeps the vectors and the context that
  /// `residual` is bound to now: change their values, and do not bind others.
  explicit Newton(const Operator& residual, std::span<const std::int32_t> fixed = {},
                  MakePreconditioner preconditioner = point_block_jacobi, int restart = 100);

  /// Starts from `u`, and leaves the best iterate there. Waits for the result.
  NewtonResult solve(const Memory& u, const NewtonOptions& options = {}) const;

  /// The 2-norm of residual(u) over the free entries.
  [[nodiscard]] double residual_norm(const Memory& u) const;

  [[nodiscard]] const Operator& residual() const noexcept;

 private:
  friend class PseudoTransient;
  using Goal = solvers::NewtonGoal;
  NewtonResult pursue(Goal goal, const Memory& u, const NewtonOptions& options) const;
  [[nodiscard]] bool is_near(const Memory& u, double rtol, double& first_magnitude) const;

  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
