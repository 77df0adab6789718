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

/// MINRES, for a symmetric operator that may be indefinite. It holds eight vectors, however many
/// iterations it takes.
class Minres {
 public:
  /// The arguments are as for `ConjugateGradient`, but the preconditioner must be the same positive
  /// definite map at each call, to within rounding. If it is not positive, the status says so.
  Minres(const LinearOperator& a, std::span<const std::int32_t> fixed,
         const LinearOperator& preconditioner);

  /// Solves A x = b, starting from `x`, and waits. Threads that share a solver take turns.
  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options = {}) const;

 private:
  std::shared_ptr<solvers::Method> method_;
};

}  // namespace kiln
