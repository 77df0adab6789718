#pragma once
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>

#include "transport/solver.hpp"

namespace kiln::transport {

/// When the iteration ends.
struct Goal {
  int most_sweeps = 10;
  /// The error that is allowed, as a share. If it is 0, source iteration runs to `most_sweeps`.
  double tolerance = 0;
};

enum class Ending : std::uint8_t { converged, out_of_sweeps, stalled, supercritical, unresolved };

struct Result {
  Ending ending = Ending::out_of_sweeps;
  int sweeps = 0;
  double error = INFINITY;  ///< As `Goal::tolerance` means it; infinite if it is not known.
  double deepest_dip = 0;   ///< The most negative scalar flux, over the angular flux's mean size.
  Balance balance;
};

/// Told of each sweep, with the particle count if the sweep gives a new one.
using Observer = std::function<void(std::optional<double> count)>;

/// Iterates from the solver's flux, and if that converges leaves the solution there. Collective.
/// docs/applications.md has the method.
[[nodiscard]] Result find_flux(Solver& solver, const Goal& goal, Timers& timers,
                               const Observer& observer);

}  // namespace kiln::transport
