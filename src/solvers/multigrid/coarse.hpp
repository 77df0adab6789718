#pragma once
#include "kiln/multigrid.hpp"
#include "solvers/multigrid/elimination.hpp"

namespace kiln::solvers {

/// An approximate inverse of an assembled level, in FP64. Its result is zero at fixed entries.
struct CoarseSolve {
  LinearOperator map;
  std::vector<Multigrid::Summary> levels;
  Pivots pivots;       ///< Of the last level, with the diagonals of the others.
  bool waits = false;  ///< Whether `map` does, so that it cannot be captured.
};

/// So many V-cycles of smoothed aggregation, with Chebyshev's weights. A small matrix is inverted
/// instead. Collective.
[[nodiscard]] CoarseSolve embedded_coarse_solve(const Assembled& a, int cycles);

/// A V-cycle of BoomerAMG, on the host. Collective.
[[nodiscard]] CoarseSolve hypre_coarse_solve(const Assembled& a, int dimension);

}  // namespace kiln::solvers
