#pragma once
#include "solvers/multigrid/cholesky.hpp"

namespace kiln::solvers {

/// An approximate inverse of the level of order 1, in FP64. Its result is zero at fixed entries.
struct CoarseSolve {
  LinearOperator::Apply apply;
  std::vector<Multigrid::Summary> levels;
  Pivots pivots;       ///< Of the last level, with the diagonals of the others.
  bool waits = false;  ///< Whether `apply` does, so that it cannot be captured.
};

/// So many iterations of conjugate gradients with a V-cycle of smoothed aggregation; for one, the
/// V-cycle alone. A small matrix is inverted instead. Collective.
[[nodiscard]] CoarseSolve embedded_coarse_solve(const Assembled& a, int iterations);

/// A V-cycle of BoomerAMG, on the host. Collective.
[[nodiscard]] CoarseSolve hypre_coarse_solve(const Assembled& a, int dimension);

}  // namespace kiln::solvers
