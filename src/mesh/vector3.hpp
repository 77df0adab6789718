#pragma once
#include <algorithm>
#include <cmath>
#include <limits>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

inline Position combine(double a, const Position& u, double b, const Position& v) {
  return {a * u[0] + b * v[0], a * u[1] + b * v[1], a * u[2] + b * v[2]};
}

inline double dot(const Position& u, const Position& v) {
  return u[0] * v[0] + u[1] * v[1] + u[2] * v[2];
}

inline Position cross(const Position& u, const Position& v) {
  return {u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]};
}

inline double length(const Position& u) { return std::hypot(u[0], u[1], u[2]); }

inline Position unit(const Position& u) {
  const double size = length(u);
  return {u[0] / size, u[1] / size, u[2] / size};
}

/// A box along the axes, at first empty.
struct Bounds {
  static constexpr double far = std::numeric_limits<double>::infinity();
  Position low{far, far, far};
  Position high{-far, -far, -far};

  void include(const Bounds& other) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }

  [[nodiscard]] Position sides() const { return combine(1, high, -1, low); }
};

inline double extent_of(const Bounds& bounds) { return std::ranges::max(bounds.sides()); }

/// The error that a position inside `bounds` may have.
inline double rounding_in(const Bounds& bounds) {
  return 1e-14 * (extent_of(bounds) + length(bounds.low));
}

}  // namespace kiln::meshing
