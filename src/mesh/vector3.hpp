#pragma once
#include <algorithm>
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

}  // namespace kiln::meshing
