#pragma once
#include <span>
#include <string>
#include <vector>

#include "flow/plate.hpp"

namespace kiln::flow {

// What a solution says of the boundary layer. Vectors are for the whole lattice.

struct WallPoint {
  double x = 0;
  double reynolds_x = 0;
  double skin_friction = 0;

  /// Blasius's skin friction here.
  [[nodiscard]] double expected() const;
};

/// From the slope of the velocity, at each node behind the leading edge.
[[nodiscard]] std::vector<WallPoint> wall_friction(const Plate& plate, const Lattice& lattice,
                                                   std::span<const double> solution);

/// The largest relative departure from Blasius's skin friction in the plate's middle half.
[[nodiscard]] double friction_error(const std::vector<WallPoint>& wall);

/// The force along the plate over its area and the dynamic pressure, from the wall's reactions: the
/// residual of the equations that no-slip replaces.
[[nodiscard]] double drag_coefficient(const Lattice& lattice, std::span<const double> residual);

/// An SVG file of the velocity at three stations, over Blasius's profile.
[[nodiscard]] std::string profile_plot(const Plate& plate, const Lattice& lattice,
                                       std::span<const double> solution);

}  // namespace kiln::flow
