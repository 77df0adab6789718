#pragma once
#include <span>
#include <string>

#include "kiln/mesh.hpp"
#include "kiln/numbering.hpp"

namespace kiln {

/// Values at the nodes of a `Numbering`: `components` for each node, node by node.
struct NodalField {
  std::string name;
  std::span<const double> values;
  int components = 1;
};

/// Writes a binary VTK file with one Lagrange cell of the numbering's order for each element.
/// `points` are the order + 1 places of the nodes in [-1, 1]; the fields are interpolated from them
/// to the equispaced nodes that VTK assumes. An earlier file stays whole until the new one is.
/// Each field has a name of its own.
///
/// If the mesh has groups of elements, the cell array "material" holds the number of each element's
/// group, or 0 if it has none. Of groups that overlap the smallest counts, then the lowest number.
///
/// On a part of a mesh, or for a path that ends in ".pvtu", "u.vtu" becomes a file "u_RANK.vtu" for
/// each rank that has elements, and their index "u.pvtu". Wherever a rank fails, the index
/// lists whole pieces of one run; an error in writing is thrown on every rank. Returns the file to
/// open. Collective.
std::string write_vtu(const std::string& path, const Mesh& mesh, const Numbering& numbering,
                      std::span<const double> points, std::span<const NodalField> fields);

}  // namespace kiln
