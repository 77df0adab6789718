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

/// Restarted flexible GMRES, for any nonsingular operator. It preconditions from the right, so the
/// residual that it minimises and reports is the true one.
///
/// It restarts after `restart` iterations, 1 to 1000. Each iteration of the longest cycle so far
/// holds one vector, or two if the preconditioner is a `LinearOperator`.
class Gmres {
 public:
  /// `fixed` is as for `ConjugateGradient`. Jacobi's diagonal is taken anew at each solve.
  explicit Gmres(const LinearOperator& a, std::span<const std::int32_t> fixed = {},
                 Preconditioner preconditioner = Preconditioner::none, int restart = 30);

  /// `preconditioner` approximates the inverse of `a` on the free entries, and may be another at
  /// each call. Its input is zero at the fixed entries; its output there is unused.
  Gmres(const LinearOperator& a, std::span<const std::int32_t> fixed,
        const LinearOperator& preconditioner, int restart = 30);

  /// Solves A x = b, starting from `x`, and waits. The vectors have the operator's precision.
  /// Threads that share a solver take turns.
  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options = {}) const;

 private:
  std::shared_ptr<solvers::Method> method_;
};

}  // namespace kiln
