#pragma once
#include <cstdint>
#include <vector>

#include "kiln/element/cell.hpp"

namespace kiln::io {

struct VtkCell {
  std::uint8_t type = 0;
  std::vector<int> nodes;  ///< Places among those of the equispaced Lagrange element.
};

/// What shows an element in a file of version 1.0: one Lagrange cell. VTK has none for a pyramid,
/// which becomes the straight pyramids and tetrahedra between its nodes.
[[nodiscard]] std::vector<VtkCell> vtk_cells(Shape shape, int order);

}  // namespace kiln::io
