#pragma once
// Steps that make a mesh of a generator's cells.
#include "kiln/cells.hpp"
#include "mesh/state.hpp"
#include "mesh/vector3.hpp"

namespace kiln::meshing {

/// The highest dimension of any cell.
[[nodiscard]] int dimension_of(const CellMesh& mesh);

/// One cell of a `CellMesh`.
struct Cell {
  std::int32_t block;
  std::int32_t index;
};

inline std::span<const std::int32_t> nodes_of(const CellBlock& block, std::size_t index) {
  return std::span(block.nodes).subspan(index * block.nodes_per_cell, block.nodes_per_cell);
}

struct SortedCells {
  /// By shape and then along a Hilbert curve, so that any range of them is a compact region.
  Array<Cell> cells;
  /// Those that have the corners of one of `cells`, and the place of that.
  std::vector<std::pair<Cell, std::int32_t>> repeats;
};

/// The cells of the highest dimension, whose nodes lie at `places` and within `bounds`.
[[nodiscard]] SortedCells sort_cells(const CellMesh& mesh, std::span<const Position> places,
                                     int space_dimension, const Bounds& bounds);

/// The groups of a dimension below the mesh's. `vertices` has the vertex of each node, or -1.
[[nodiscard]] std::vector<FaceGroup> find_groups(const CellMesh& cells, const Skeleton& mesh,
                                                 std::span<const std::int32_t> vertices,
                                                 int dimension);

/// The groups in order of number, with their names, and those that have a name alone.
template <class Group>
std::vector<Group> with_names(std::map<int, Group> groups, const CellMesh& mesh, int dimension) {
  for (const auto& [key, name] : mesh.group_names) {
    if (key.first == dimension) groups[key.second].name = name;
  }
  std::vector<Group> result;
  for (auto& [number, group] : groups) {
    group.number = number;
    result.push_back(std::move(group));
  }
  return result;
}

}  // namespace kiln::meshing
