#pragma once
#include <vector>

#include "model/flux.hpp"

namespace kiln::model {

struct Solution {
  SolveResult result;  ///< Of all the solver's runs together.
  Buffer<double> u;
  std::vector<fe::Flux> fluxes;
  double flux_error = 0;  ///< What the solver and rounding may leave in a flux.
  double solver_seconds = 0;
};

/// Solves until u and the fluxes are both accurate, or the solver fails. It uses up the system's
/// loads. Collective.
[[nodiscard]] Solution find_solution(const Model& model, const Held& held, const System& system,
                                     const FluxMeter& meter, double volume,
                                     const SolveOptions& options);

}  // namespace kiln::model
