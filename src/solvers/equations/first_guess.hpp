#pragma once
#include "kiln/fem/assemble.hpp"
#include "kiln/solvers/solve.hpp"

namespace kiln::solvers {

/// For a guess at which the Jacobian says nothing, as that of a p-Laplacian at zero. Takes `u`
/// smoothly to the conditions' values, and then down the gradient that `residual` has in H1, to
/// within a factor of 2 of where the slope changes sign. Returns whether that is another guess.
/// Only a single field of Lagrange elements has one. Collective.
[[nodiscard]] bool improve_guess(const fe::Load& residual, const fe::Function& u,
                                 const fe::Conditions& conditions);

}  // namespace kiln::solvers
