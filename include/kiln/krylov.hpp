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
  stagnated,   ///< GMRES: a whole cycle did not reduce the residual, so no further one would.
};

struct SolveResult {
  SolveStatus status = SolveStatus::converged;
  std::int64_t iterations = 0;
  double initial_residual = 0;  ///< The 2-norm of b - A x over the free entries, at the start.
  double residual = 0;          ///< The same at the end, as the iteration carries it.

  [[nodiscard]] bool converged() const noexcept { return status == SolveStatus::converged; }
};

struct SolveOptions {
  double rtol = 1e-10;  ///< Stop when the residual has shrunk by this factor.
  std::int64_t max_iterations = 100000;
  /// Called before the first iteration and now and then after it, with the state so far.
  std::function<void(const SolveResult&)> progress;
};

}  // namespace kiln
