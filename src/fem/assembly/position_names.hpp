#pragma once
#include "kiln/form/parse.hpp"
#include "kiln/mesh.hpp"

namespace kiln::fem {

/// x, y and z in space, of coordinates that lie in `plane` if they are fewer than three.
[[nodiscard]] fe::Names position_names(const fe::Expr& coordinates, const Plane& plane);

}  // namespace kiln::fem
