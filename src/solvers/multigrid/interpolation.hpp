#pragma once
#include "kiln/dense_matrix.hpp"
#include "solvers/multigrid/rung.hpp"

namespace kiln::solvers {

/// The basis that a rung's vectors are in: `modal_functions`, or else the nodal one.
using Functions = std::optional<DenseMatrix>;

/// From the vectors of `coarse` to those of `fine`, with its transpose. Collective.
[[nodiscard]] LinearOperator interpolation(const Rung& coarse, const Functions& coarse_functions,
                                           const Rung& fine, const Functions& fine_functions,
                                           Precision precision);

}  // namespace kiln::solvers
