#pragma once
#include <array>
#include <string>
#include <vector>

#include "kiln/mesh.hpp"
#include "solve/boundary.hpp"

namespace kiln::solve {

/// The periodic faces that are joined, and so lie inside the mesh.
struct Joins {
  std::vector<PeriodicFace> faces;  ///< This rank's.
  /// The source and the copy of each pair that has such faces on any rank.
  std::vector<std::array<std::string, 2>> pairs;
  std::vector<Face> boundary;  ///< What is left of this rank's.
};

/// Joins two periodic faces unless one of them has a condition that the user gave, and takes them
/// from the default condition. `conditions` have their faces. Collective.
[[nodiscard]] Joins join_periodic_faces(const Mesh& mesh, std::vector<Condition>& conditions);

}  // namespace kiln::solve
