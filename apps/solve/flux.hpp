#pragma once
#include <span>
#include <string>
#include <vector>

#include "solve/problem.hpp"

namespace kiln::solve {

struct Flux {
  std::string group;  ///< As a condition would name it.
  double value = 0;   ///< The integral of k du/dn, with n pointing out.
};

/// The flux through each group whose faces all lie on the boundary or have a condition, and then
/// through the whole boundary. `u` is the solution.
[[nodiscard]] std::vector<Flux> measure_fluxes(const System& system, std::span<const double> u);

}  // namespace kiln::solve
