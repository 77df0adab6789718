#pragma once
#include <algorithm>
#include <optional>

#include "mesh/vector3.hpp"

namespace kiln::meshing {

/// A convex region that holds an element: a box along the axes of space, cut by a slab across each
/// of the element's own, so that it is tight for a slanted sliver too.
struct Hull {
  Bounds bounds;
  std::array<Position, 3> normals{};
  Bounds slabs;  ///< Of the heights along `normals`.

  [[nodiscard]] Position heights(const Position& point) const {
    return {dot(normals[0], point), dot(normals[1], point), dot(normals[2], point)};
  }

  /// False only if `box` is outside.
  [[nodiscard]] bool meets(const Bounds& box) const {
    for (int i = 0; i < 3; ++i) {
      if (box.low[i] > bounds.high[i] || box.high[i] < bounds.low[i]) return false;
    }
    for (int i = 0; i < 3; ++i) {
      double low = 0, high = 0;
      for (int axis = 0; axis < 3; ++axis) {
        const double a = normals[i][axis] * box.low[axis];
        const double b = normals[i][axis] * box.high[axis];
        low += std::min(a, b);
        high += std::max(a, b);
      }
      if (low > slabs.high[i] || high < slabs.low[i]) return false;
    }
    return true;
  }

  /// The middle of what the slabs hold of the line from `a` to `b`, as a share of the way.
  [[nodiscard]] std::optional<double> middle_of(const Position& a, const Position& b) const {
    const Position from = heights(a), to = heights(b);
    double first = 0, last = 1;
    for (int i = 0; i < 3; ++i) {
      if (std::min(from[i], to[i]) > slabs.high[i] || std::max(from[i], to[i]) < slabs.low[i]) {
        return std::nullopt;
      }
      if (from[i] == to[i]) continue;
      const double at_low = (slabs.low[i] - from[i]) / (to[i] - from[i]);
      const double at_high = (slabs.high[i] - from[i]) / (to[i] - from[i]);
      first = std::max(first, std::min(at_low, at_high));
      last = std::min(last, std::max(at_low, at_high));
    }
    return first <= last ? std::optional((first + last) / 2) : std::nullopt;
  }
};

}  // namespace kiln::meshing
