#pragma once
// The orders in which Gmsh and VTK list a cell's nodes.
#include "mesh/cell_map.hpp"

namespace kiln::meshing {

[[nodiscard]] std::string_view plural_of(Shape shape);

/// A kind of cell as Gmsh lists it.
struct ListedCell {
  /// Throws if no cell of this shape has `count` nodes.
  ListedCell(Shape shape, int count);

  const CellMap* map = nullptr;
  /// Each node of the element, from those that are listed. An incomplete cell lacks some.
  std::vector<Stencil> nodes;
};

/// For each node in Gmsh's order, its place in VTK's.
[[nodiscard]] std::vector<int> places_in_vtk(Shape shape, int count);

}  // namespace kiln::meshing
