#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/cells.hpp"

// Steps that put a generator's cells into the order that a `Mesh` wants. They expect node indices
// in range.
namespace kiln::meshing {

/// One cell of a `CellMesh`.
struct Cell {
  const CellBlock* block = nullptr;
  std::int32_t index = 0;
  bool repeats = false;  ///< Whether it has the same corners as the one before it.

  [[nodiscard]] const std::int32_t* nodes() const {
    return &block->nodes[static_cast<std::size_t>(index) * block->nodes_per_cell];
  }
  [[nodiscard]] std::int64_t tag() const { return block->tags[index]; }
};

/// The cells of one dimension along a Hilbert curve, so that any range of them is a compact region.
[[nodiscard]] std::vector<Cell> sort_cells(const CellMesh& mesh, int dimension);

/// Mirrors each element whose Jacobian determinant is negative at its centre.
void orient_elements(MeshData& data);

}  // namespace kiln::meshing
