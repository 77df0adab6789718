#pragma once
// How a cell is cut into others, its children.
#include "mesh/cell_map.hpp"

namespace kiln::meshing {

enum class Cut : std::uint8_t {
  halves,   ///< In two along every edge.
  corners,  ///< Into a quadrilateral or a hexahedron at each corner. Not for pyramids.
  // These three cut a quadrilateral or a hexahedron, so that those of a box conform.
  simplices,
  prisms,
  pyramids,
};

struct Child {
  Shape shape = Shape::point;
  /// Each is the centre of an entity of the parent, and has a bit for each vertex of that.
  std::vector<unsigned> corners;
};

/// They have their parent's orientation. The halves of a tetrahedron are eight for each diagonal,
/// which joins the middles of the edges i and 5 - i.
[[nodiscard]] std::vector<Child> children_of(Shape parent, Cut cut);

[[nodiscard]] std::vector<fe::Point> corner_points(Shape parent, const Child& child);

/// The nodes of a cell of the parent's order, which has straight edges between `corners` in the
/// parent's reference cell. A polynomial of degree p over a simplex has degree p along each axis of
/// such a cell, so it keeps the parent's exact shape.
[[nodiscard]] std::vector<Stencil> child_nodes(const CellMap& parent, Shape child,
                                               std::span<const fe::Point> corners);

/// The children of a mesh's own elements, with their groups and periodic faces. `parents` gets
/// those of each.
[[nodiscard]] Arrays subdivide(const Arrays& mesh, Cut cut, Array<Parent>& parents);

}  // namespace kiln::meshing
