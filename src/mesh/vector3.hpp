#pragma once
#include <algorithm>
#include <cmath>
#include <limits>

#include "element/algebra.hpp"
#include "kiln/mesh.hpp"

namespace kiln::meshing {

using fe::cross;
using fe::determinant;
using fe::dot;
using fe::Frame;
using fe::operator+;
using fe::operator-;
using fe::operator*;

inline Position combine(double a, const Position& u, double b, const Position& v) {
  return a * u + b * v;
}

inline double length(const Position& u) {
  const double square = dot(u, u);
  return square > 1e-280 && square < 1e280 ? std::sqrt(square) : std::hypot(u[0], u[1], u[2]);
}

inline Position unit(const Position& u) {
  const double size = length(u);
  return {u[0] / size, u[1] / size, u[2] / size};
}

/// The sum of a frame's columns, each times a factor.
inline Position times(const Frame& frame, const Position& factors) {
  return factors[0] * frame[0] + factors[1] * frame[1] + factors[2] * frame[2];
}

/// The columns of the inverse transpose, times the determinant.
inline Frame cofactors(const Frame& t) {
  return {cross(t[1], t[2]), cross(t[2], t[0]), cross(t[0], t[1])};
}

inline Position products(const Frame& frame, const Position& vector) {
  return {dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector)};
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

  [[nodiscard]] bool meets(const Bounds& other) const {
    bool meets = true;
    for (int axis = 0; axis < 3; ++axis) {
      meets &= other.low[axis] <= high[axis];
      meets &= other.high[axis] >= low[axis];
    }
    return meets;
  }

  [[nodiscard]] Bounds widened(double margin) const {
    return {low - Position{margin, margin, margin}, high + Position{margin, margin, margin}};
  }

  [[nodiscard]] Position sides() const { return combine(1, high, -1, low); }
};

inline double extent_of(const Bounds& bounds) { return std::ranges::max(bounds.sides()); }

/// The error that a position inside `bounds` may have.
inline double rounding_in(const Bounds& bounds) {
  return 1e-14 * (extent_of(bounds) + length(bounds.low));
}

}  // namespace kiln::meshing
