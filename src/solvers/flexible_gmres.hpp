#pragma once
#include <memory>

#include "solvers/method.hpp"

namespace kiln::solvers {

/// The method behind `Gmres`.
[[nodiscard]] std::shared_ptr<Method> flexible_gmres(const LinearOperator& a,
                                                     std::span<const std::int32_t> fixed,
                                                     const LinearOperator& preconditioner,
                                                     int restart);

}  // namespace kiln::solvers
