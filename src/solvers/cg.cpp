#include "kiln/cg.hpp"

#include "solvers/flexible_cg.hpp"
#include "solvers/fused_cg.hpp"

namespace kiln {

ConjugateGradient::ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed,
                                     Preconditioner preconditioner)
    : method_(solvers::fused_cg(a, fixed, preconditioner)) {}

ConjugateGradient::ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed,
                                     const LinearOperator& preconditioner)
    : method_(std::make_shared<solvers::FlexibleCg>(a, fixed, preconditioner)) {}

SolveResult ConjugateGradient::solve(const Memory& b, const Memory& x,
                                     const SolveOptions& options) const {
  return method_->solve(b, x, options);
}

}  // namespace kiln
