#pragma once
#include <cmath>
#include <string>

#include "kiln/fe.hpp"

namespace kiln::flow {

/// A pipe of diameter 1 along z, whose ends are joined, with a mean speed of 1.
struct Pipe {
  static constexpr double radius = 0.5;

  double reynolds = 19000;
  double length = 6;
  double wall_ring = 0.011;  ///< The thickness of the elements at the wall.
  /// Elements along a side of the square core, from it to the wall, and along the pipe.
  int side = 8, rings = 5, layers = 35;
};

/// The whole mesh, with the group "wall".
[[nodiscard]] Mesh pipe_mesh(const Pipe& pipe);

/// A first velocity at `x`, by its name as `--start` takes it.
[[nodiscard]] fe::Expr pipe_start(const Pipe& pipe, const std::string& name, const fe::Expr& x);

/// Reichardt's law for the mean velocity in wall units, where `r` is 0 on the axis and 1 at the
/// wall.
template <class Number>
[[nodiscard]] Number reichardt(const Number& r, double friction_reynolds) {
  using std::exp, std::log;
  constexpr double kappa = 0.41;
  const Number y = (1 - r) * friction_reynolds;
  return log(1 + kappa * y * 1.5 * (1 + r) / (1 + 2 * r * r)) / kappa +
         7.8 * (1 - exp(-y / 11) - y / 11 * exp(-y / 3));
}

}  // namespace kiln::flow
