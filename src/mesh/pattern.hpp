#pragma once
#include <vector>

#include "mesh/shapes.hpp"

namespace kiln::meshing {

/// How one kind of cell becomes elements, its children.
///
/// A split cell has a child at each corner, whose other vertices are the centres of the edges, the
/// faces and the cell. A polynomial of total degree p over a simplex has degree p along each axis
/// of such a child, so the children have the cell's order and its exact shape.
struct Pattern {
  /// Unless `split`, the cell must be a line, a quadrilateral or a hexahedron, and is its one
  /// child.
  Pattern(Shape shape, int nodes_per_cell, bool split);

  const ReferenceCell* cell;
  int order = 1;
  int children = 1;
  /// For each child, its vertices in tensor order. A number below the count of corners is a corner
  /// of the cell; the following ones are the centres of `cell->entities`.
  std::vector<int> vertices;
  /// For each child, the position of each of its nodes in tensor order.
  std::vector<Stencil> nodes;
};

}  // namespace kiln::meshing
