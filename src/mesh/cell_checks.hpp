#pragma once
#include "kiln/cells.hpp"

namespace kiln::meshing {

/// The highest dimension of any cell.
[[nodiscard]] int dimension_of(const CellMesh& mesh);

/// Throws unless the cells and the faces among them are of kinds that can be split, their arrays'
/// sizes agree, and their nodes exist and are finite.
void check_cells(const CellMesh& mesh);

}  // namespace kiln::meshing
