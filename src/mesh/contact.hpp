#pragma once
#include "kiln/mesh.hpp"

namespace kiln::meshing {

/// Throws if it finds a point that is inside two elements. An overlap of less than half an
/// element's depth is left to `find_crack`. Curves and surfaces that are not flat may cross.
void check_bodies_apart(const Mesh& mesh);

}  // namespace kiln::meshing
