#pragma once
#include <cstdint>
#include <string>
#include <vector>

namespace kiln {

/// The arrays of a VTU file, or of one rank's piece. Cells are VTK's Lagrange cells; pyramids,
/// which it lacks, are cut into straight ones. A hexahedron's nodes are in the order of file
/// version 1.0: VTK 9 has the nodes inside the last two edges the other way round in memory.
struct VtkGrid {
  struct Array {
    std::string name;
    std::vector<double> values;  ///< `components` for each point or cell.
    int components = 1;
  };

  std::vector<double> points;  ///< x, y and z of each.
  std::vector<std::int32_t> connectivity;
  std::vector<std::int32_t> offsets;  ///< Where each cell ends in `connectivity`.
  std::vector<std::uint8_t> types;
  std::vector<Array> point_data;
  std::vector<Array> cell_data;
  /// Whether the mesh has groups of elements, and if so each cell's, as `write_vtu` describes it.
  bool has_materials = false;
  std::vector<std::int32_t> materials;
};

}  // namespace kiln
