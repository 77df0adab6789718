#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "kiln/element/cell.hpp"
#include "kiln/mesh.hpp"

namespace kiln {

/// Cells of one kind that are in the same groups.
struct CellBlock {
  Shape shape = Shape::tetrahedron;
  /// This tells the order, from 1 to 4: a tetrahedron has 4, 10, 20 or 35 nodes. At order 2 a cell
  /// may also have nodes on its corners and edges alone.
  int nodes_per_cell = 4;
  /// Indices of `CellMesh::nodes`, cell by cell, each in Gmsh's order.
  std::vector<std::int32_t> nodes;
  std::vector<std::int64_t> tags;  ///< A number for each cell, for messages.
  std::vector<int> groups;
};

/// The nodes of a piece of the boundary that is a copy of another.
struct PeriodicNodes {
  std::array<std::string, 2> names;  ///< Of the source and the copy.
  /// Each node of the copy, and its source, or -1 if it has none. Those at the corners of cells
  /// are enough, and of two entries for a node the first counts.
  std::vector<std::pair<std::int32_t, std::int32_t>> sources;
};

/// A mesh as a generator makes it: cells of any shape, and cells of one dimension less that mark
/// their faces. Cells of still lower dimension are passed over.
struct CellMesh {
  std::vector<Position> nodes;
  std::vector<CellBlock> blocks;
  std::map<std::pair<int, int>, std::string> group_names;  ///< By dimension and number.
  std::vector<PeriodicNodes> periodic;
  std::vector<std::string> notes;  ///< For `Mesh::notes`.
};

/// The same shape, in quadrilaterals or hexahedra. If any cell is a triangle, a tetrahedron or a
/// prism, each cell becomes one element for each of its corners; curved cells keep their exact
/// shape. Elements have their cell's tag and groups, are turned to positive orientation, and are
/// sorted along a space-filling curve. A cell that is listed twice counts once.
///
/// Throws for pyramids, for a surface that is not flat, and as `Mesh` does.
[[nodiscard]] Mesh split_cells(const CellMesh& cells);

}  // namespace kiln
