#pragma once
#include "kiln/fem/assemble.hpp"
#include "kiln/fem/constraints.hpp"
#include "kiln/multigrid.hpp"

namespace kiln::fe {

/// An approximate inverse of `constraints.in_axes(a.engine())` on the free entries. The form is on
/// one field of Lagrange elements, continuous or not, and is positive definite or nearly symmetric.
/// After `a.update()`, call the result's `update()`. Collective.
[[nodiscard]] Multigrid multigrid(const Matrix& a, const Constraints& constraints,
                                  const MultigridOptions& options = {});

}  // namespace kiln::fe
