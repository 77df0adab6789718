#pragma once
#include "solvers/multigrid/interpolation.hpp"
#include "solvers/multigrid/survey.hpp"

namespace kiln::solvers {

/// What lines and Jacobi's method lack on hexahedra that are long, or skewed, along one axis, to
/// add to them: Jacobi's method for the functions that are bilinear across that axis. There is one
/// for each node of the long edges. The arguments are those of `line_solver`. Collective.
[[nodiscard]] LinearOperator needle_smoother(const Rung& rung, const Functions& functions,
                                             const Survey& survey, const Surroundings& around);

}  // namespace kiln::solvers
