#pragma once
#include <cstdint>
#include <map>
#include <span>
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

/// A mesh as a generator makes it: cells of any shape, and cells of lower dimensions that mark
/// their faces, edges and vertices.
struct CellMesh {
  std::vector<Position> nodes;
  std::vector<CellBlock> blocks;
  std::map<std::pair<int, int>, std::string> group_names;  ///< By dimension and number.
  std::vector<PeriodicNodes> periodic;
  std::vector<std::string> notes;  ///< For `Mesh::notes`.
};

/// `Mesh(cells).split()`. Throws for pyramids, and for curves and surfaces that are not flat.
[[nodiscard]] Mesh split_cells(const CellMesh& cells);

/// Cells of one kind, as VTK and meshio list them.
struct CellArray {
  Shape shape = Shape::tetrahedron;
  /// Indices of points, cell by cell, each in VTK's order; above order 2, in Gmsh's, as in meshio.
  std::vector<std::int32_t> nodes;
  std::vector<int> groups;  ///< The number of each cell's group, or 0 for none. May be empty.
  int nodes_per_cell = 0;   ///< As in `CellBlock`; 0 stands for the corners alone.
};

/// A mesh of `points`, which have 1 to 3 `components` each. Cells of lower dimensions mark faces,
/// edges and vertices. Cells are tagged 1, 2, 3, ... through all the arrays.
[[nodiscard]] Mesh mesh_from_arrays(std::span<const double> points, int components,
                                    const std::vector<CellArray>& cells,
                                    const std::vector<GroupName>& names = {});

}  // namespace kiln
