#pragma once
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "solve/problem.hpp"

namespace kiln::solve {

/// An iterate with the two parts of its residual, which sum to zero at a free node of the solution.
/// They have more digits than the iterate: see solution.cpp.
struct Iterate {
  std::vector<double> v;      ///< u less the datum.
  std::vector<double> inner;  ///< What each node gains from the elements and the Neumann faces.
  std::vector<double> film;   ///< What it gains from the Robin faces. Empty if there are none.
};

struct Flux {
  std::string group;  ///< As a condition would name it.
  /// The integral of k du/dn, with n pointing out, unless rounding leaves too few of its digits.
  std::optional<double> value;
  bool is_given = false;  ///< By Neumann conditions alone, so that it does not depend on u.
};

struct Fluxes {
  /// Through each group whose faces all lie on the boundary or have a condition, and then through
  /// the whole boundary.
  std::vector<Flux> groups;
  double traffic = 0;  ///< The sum over all faces of the flux's magnitude.
};

/// `is_fixed` has an entry for each node. Collective.
[[nodiscard]] Fluxes measure_fluxes(const System& system, const std::vector<bool>& is_fixed,
                                    const Iterate& iterate);

}  // namespace kiln::solve
