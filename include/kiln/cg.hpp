#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "kiln/comm.hpp"
#include "kiln/operator.hpp"

namespace kiln {

enum class Preconditioner : std::uint8_t { none, jacobi };

enum class SolveStatus : std::uint8_t {
  converged,
  iteration_limit,
  not_positive_definite,  ///< The operator is singular or indefinite on the free entries.
  not_finite,             ///< The data hold a NaN or an infinity, or the iteration overflowed.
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

/// Conjugate gradients for a symmetric positive definite operator. Vectors and scalars stay on the
/// device; the host only looks in now and then to see whether it has finished.
class ConjugateGradient {
 public:
  /// The entries listed in `fixed` keep the values that they have in `x`, and their equations are
  /// dropped: that is how Dirichlet conditions are set. An entry may be listed more than once.
  explicit ConjugateGradient(const Operator& a, std::span<const std::int32_t> fixed = {},
                             Preconditioner preconditioner = Preconditioner::jacobi,
                             Comm comm = {});

  /// Solves A x = b, starting from `x`, and waits. The vectors have the operator's precision.
  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options = {}) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
