#pragma once
#include "solvers/multigrid/modal.hpp"
#include "solvers/multigrid/rung.hpp"

namespace kiln::solvers {

/// From the vectors of `coarse` to those of `fine`, with its transpose. Collective.
[[nodiscard]] LinearOperator interpolation(const Rung& coarse, const Functions& coarse_functions,
                                           const Rung& fine, const Functions& fine_functions,
                                           Precision precision);

/// For each entry, the cells of all ranks that have it.
[[nodiscard]] std::vector<float> cells_at_entries(const Rung& rung);

}  // namespace kiln::solvers
