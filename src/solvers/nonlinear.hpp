#pragma once
// What Newton's method and pseudo-transient continuation have in common.
#include "kiln/newton.hpp"

namespace kiln::solvers {

void check_options(const NewtonOptions& options);

/// The residual at which to stop.
[[nodiscard]] double target_residual(const NewtonOptions& options, double initial_residual);

}  // namespace kiln::solvers
