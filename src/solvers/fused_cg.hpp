#pragma once
#include <memory>
#include <span>

#include "solvers/method.hpp"

namespace kiln::solvers {

/// Conjugate gradients with Jacobi's preconditioner or none, in two passes beside the operator.
[[nodiscard]] std::shared_ptr<Method> fused_cg(const LinearOperator& a,
                                               std::span<const std::int32_t> fixed,
                                               Preconditioner preconditioner);

}  // namespace kiln::solvers
