#pragma once
#include <functional>
#include <map>

#include "element/algebra.hpp"
#include "kiln/element/element.hpp"

namespace kiln::fe {

/// Where a DoF lies in its entity's own reference cell, and the axis of the tangent that it takes.
struct Site {
  Point point{};
  int axis = 0;
};

/// What a family says of an element: functions that span its space, and the DoFs.
struct Definition {
  int dof_count = 0;
  /// Sets [function][component] to the functions at a point.
  std::function<void(const Point&, std::span<Jet>)> span;
  bool span_is_basis = false;

  std::vector<Point> points;
  DenseMatrix interpolation;  ///< Empty if the DoFs are the values at the points.
  std::array<std::vector<std::vector<int>>, 4> entity_dofs;
  /// Of the DoFs of each type of entity. Those at one point are next to each other.
  std::map<Shape, std::vector<Site>> sites;
};

[[nodiscard]] Definition define_lagrange(const ReferenceCell& cell, int order, Spacing spacing,
                                         bool is_continuous);
/// Nedelec's element for the covariant mapping, and else Raviart-Thomas's.
[[nodiscard]] Definition define_by_moments(const ReferenceCell& cell, int order, Mapping mapping);

}  // namespace kiln::fe
