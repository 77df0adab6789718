#pragma once
#include <cstdint>
#include <vector>

#include "kiln/mesh.hpp"

// Steps that put the elements of a file into the order that a `Mesh` wants. They expect node
// indices in range, a tag for each element, and no groups yet.
namespace kiln::meshing {

/// Mirrors each element whose Jacobian determinant is negative at its centre.
void orient_elements(MeshData& data);

/// Sorts the elements along a Hilbert curve, so that any range of them is a compact region. Of
/// elements with the same vertices, the first is kept.
void sort_elements(MeshData& data);

/// Numbers the nodes in order of first use and drops the rest. Returns each old node's new index,
/// or -1.
std::vector<std::int32_t> renumber_nodes(MeshData& data);

}  // namespace kiln::meshing
