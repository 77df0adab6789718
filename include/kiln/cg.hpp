#pragma once
#include <cstdint>
#include <memory>
#include <span>

#include "kiln/krylov.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln {

namespace solvers {
class Method;
}

/// Conjugate gradients for a symmetric positive definite operator. Vectors and scalars stay on the
/// device; the host only looks in now and then to see whether it has finished.
class ConjugateGradient {
 public:
  /// The entries listed in `fixed` keep the values that they have in `x`, and their equations are
  /// dropped: that is how Dirichlet conditions are set. An entry may be listed more than once.
  /// Jacobi's diagonal is taken here, once.
  explicit ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed = {},
                             Preconditioner preconditioner = Preconditioner::jacobi);

  /// `preconditioner` approximates the inverse of `a` on the free entries, and may vary a little
  /// from one call to the next. Its input is zero at the fixed entries; its output there is unused.
  ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed,
                    const LinearOperator& preconditioner);

  /// Solves A x = b, starting from `x`, and waits. The vectors have the operator's precision.
  /// Threads that share a solver take turns.
  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options = {}) const;

 private:
  std::shared_ptr<solvers::Method> method_;
};

}  // namespace kiln
