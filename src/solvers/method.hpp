#pragma once
#include "kiln/krylov.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln::solvers {

/// What is behind the handle of a Krylov solver.
class Method {
 public:
  virtual ~Method() = default;
  [[nodiscard]] virtual const LinearOperator& matrix() const = 0;
  virtual SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options) = 0;
};

/// `method.solve`, but magnifies a problem whose residual is so small that its squares underflow.
[[nodiscard]] SolveResult solve_at_any_scale(Method& method, const Memory& b, const Memory& x,
                                             const SolveOptions& options);

/// Throws unless `vector` is one that `a` acts on. `what` names it.
void check_vector(const char* what, const Memory& vector, const LinearOperator& a);

/// Throws unless these can be the arguments of a solve.
void check_call(const LinearOperator& a, const Memory& b, const Memory& x,
                const SolveOptions& options);

/// Throws unless the two act on the same vectors.
void check_preconditioner(const LinearOperator& a, const LinearOperator& preconditioner);

/// The tolerance, but not so small that the residual's square would soon underflow.
[[nodiscard]] double attainable_tolerance(const LinearOperator& a, const SolveOptions& options);

/// Sets the status that the residual and the count of `result` call for, and reports progress.
/// Returns whether to stop.
[[nodiscard]] bool is_finished(SolveResult& result, const LinearOperator& a,
                               const SolveOptions& options);

}  // namespace kiln::solvers
