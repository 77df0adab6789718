#pragma once
#include "solvers/multigrid/assembled.hpp"
#include "solvers/multigrid/rung.hpp"

namespace kiln::solvers {

/// The rigid-body modes, if `matrix` finds rotations much cheaper than shears; else the constants.
/// It has no entries dropped, and the nodes' own axes play no part. Collective.
[[nodiscard]] NearNullSpace find_near_null_space(const BlockSparse& matrix, const Rung& rung,
                                                 const std::optional<Mesh>& mesh);

}  // namespace kiln::solvers
