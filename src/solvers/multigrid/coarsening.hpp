#pragma once
#include "solvers/multigrid/assembled.hpp"

namespace kiln::solvers {

/// One step of smoothed aggregation.
struct Coarsening {
  BlockSparse to_fine;    ///< Entries that are joined have the same row.
  BlockSparse to_coarse;  ///< Its transpose, but for the columns of copies.
  Assembled coarse;       ///< Galerkin's product.
};

/// A coarse function is an aggregate's weight times a vector of the near-null space, so those are
/// interpolated exactly wherever the matrix maps them to zero. Collective.
[[nodiscard]] Coarsening coarsen(const Assembled& fine);

}  // namespace kiln::solvers
