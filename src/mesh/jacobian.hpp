#pragma once
#include <optional>

#include "mesh/cell_map.hpp"
#include "mesh/hull.hpp"

namespace kiln::meshing {

/// A box that holds the whole element, however it bulges between its nodes.
[[nodiscard]] Bounds element_bounds(const ElementMap& element);
/// The same, cut down and then widened by `margin`.
[[nodiscard]] Hull element_hull(const ElementMap& element, double margin);

/// A place where the element is flat or folded over, if it has one. A determinant that only
/// touches zero on the element's surface, as at a straight angle, is accepted: quadrature points
/// lie inside.
///
/// The test bounds the Jacobian by the element's Bezier control net. Where that proves nothing it
/// halves the element along every axis, up to four times, and looks at the corners of the pieces.
/// A cell of another shape is first covered by quadrilaterals or hexahedra, unless it is affine.
[[nodiscard]] std::optional<Position> find_tangle(const ElementMap& element);

}  // namespace kiln::meshing
