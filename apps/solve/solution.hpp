#pragma once
#include <vector>

#include "solve/flux.hpp"

namespace kiln::solve {

struct Solution {
  SolveResult result;  ///< Of all the solver's runs together.
  std::vector<double> u;
  std::vector<Flux> fluxes;
  double flux_error = 0;  ///< What the solver and rounding may leave in a flux.
  double solver_seconds = 0;
};

/// Solves until u and the fluxes are both accurate, or the solver fails. Collective.
[[nodiscard]] Solution find_solution(const System& system, const SolveOptions& options);

}  // namespace kiln::solve
