#pragma once
#include "solvers/multigrid/interpolation.hpp"
#include "solvers/multigrid/survey.hpp"

namespace kiln::solvers {

/// What Jacobi's method lacks on flat cells, to add to it: a solve for the functions that are
/// linear along each cell's stiff axis. These form a tridiagonal matrix for each line of nodes
/// through a stack of cells. `rung.a` is in the basis `functions`, and has the parts of `survey`.
/// Collective.
[[nodiscard]] LinearOperator line_solver(const Rung& rung, const Functions& functions,
                                         const Survey& survey, const Surroundings& around);

}  // namespace kiln::solvers
