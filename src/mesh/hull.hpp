#pragma once
#include <algorithm>
#include <optional>

#include "mesh/vector3.hpp"

namespace kiln::meshing {

/// A convex region that holds an element: a box along the axes of space, cut by a slab across each
/// of the element's faces, so that it is tight for a slanted sliver too.
struct Hull {
  struct Slab {
    Position normal;
    double low, high;  ///< Heights along it.
  };

  Bounds bounds;
  std::array<Slab, 5> all{};
  std::size_t count = 0;

  [[nodiscard]] std::span<const Slab> slabs() const { return {all.data(), count}; }

  /// False only if `box` is outside.
  [[nodiscard]] bool meets(const Bounds& box) const {
    return bounds.meets(box) && std::ranges::all_of(slabs(), [&](const Slab& slab) {
             double low = 0, high = 0;
             for (int axis = 0; axis < 3; ++axis) {
               const double a = slab.normal[axis] * box.low[axis];
               const double b = slab.normal[axis] * box.high[axis];
               low += std::min(a, b);
               high += std::max(a, b);
             }
             return low <= slab.high && high >= slab.low;
           });
  }

  /// The middle of what the slabs hold of the line from `a` to `b`, as a share of the way.
  [[nodiscard]] std::optional<double> middle_of(const Position& a, const Position& b) const {
    double first = 0, last = 1;
    for (const auto& [normal, low, high] : slabs()) {
      const double from = dot(normal, a), to = dot(normal, b);
      if (std::min(from, to) > high || std::max(from, to) < low) return std::nullopt;
      if (from == to) continue;
      const double at_low = (low - from) / (to - from);
      const double at_high = (high - from) / (to - from);
      first = std::max(first, std::min(at_low, at_high));
      last = std::min(last, std::max(at_low, at_high));
    }
    return first <= last ? std::optional((first + last) / 2) : std::nullopt;
  }
};

}  // namespace kiln::meshing
