#pragma once
#include "solvers/multigrid/assembled.hpp"

namespace kiln::solvers {

/// One step of smoothed aggregation.
struct Coarsening {
  Sparse to_fine;    ///< Entries that are joined have the same row.
  Sparse to_coarse;  ///< Its transpose.
  Assembled coarse;  ///< Galerkin's product. On one rank it has at most half the entries.
};

/// Collective. Each component is aggregated apart, and its constants are interpolated exactly
/// wherever the matrix maps them to zero.
[[nodiscard]] Coarsening coarsen(const Assembled& fine);

}  // namespace kiln::solvers
