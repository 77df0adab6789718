#pragma once
#include "kiln/cells.hpp"

namespace kiln::meshing {

/// The highest dimension of any cell.
[[nodiscard]] int dimension_of(const CellMesh& mesh);

/// Throws unless the cells and the faces among them are of kinds that can be split, their arrays'
/// sizes agree, and their nodes exist and are finite.
void check_cells(const CellMesh& mesh);

/// Where checked cells of two dimensions lie. Throws if they are not flat.
[[nodiscard]] Plane plane_of(const CellMesh& mesh);

}  // namespace kiln::meshing
