#pragma once
#include <cstdint>
#include <functional>

namespace kiln {

/// The preconditioners that a solver makes for itself. It also takes any `LinearOperator`.
enum class Preconditioner : std::uint8_t { none, jacobi };

enum class SolveStatus : std::uint8_t {
  converged,
  iteration_limit,
  /// Conjugate gradients: the operator is singular or indefinite on the free entries.
  not_positive_definite,
  not_finite,  ///< The data hold a NaN or an infinity, or the iteration overflowed.
  /// Further iterations would not help: a whole cycle of GMRES did not reduce the residual, or the
  /// operator's rounding errors move the solution by more than 1e-4 of its range.
  stagnated,
};

struct SolveResult {
  SolveStatus status = SolveStatus::converged;
  std::int64_t iterations = 0;
  double initial_residual = 0;  ///< The 2-norm of b - A x over the free entries, at the start.
  double residual = 0;          ///< The same at the end, as the iteration carries it.

  [[nodiscard]] bool converged() const noexcept { return status == SolveStatus::converged; }
  explicit operator bool() const noexcept { return converged(); }
};

struct SolveOptions {
  /// Stop when the residual has shrunk by this factor and, with each row divided by its size, is
  /// below this share of the solution's range.
  double rtol = 1e-10;
  std::int64_t max_iterations = 100000;
  /// Called before the first iteration and now and then after it, with the state so far.
  std::function<void(const SolveResult&)> progress;
  double atol = 0;  ///< Stop at once, with no further test, when the residual is below this.
};

}  // namespace kiln
