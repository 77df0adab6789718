#pragma once
#include "kiln/form/parse.hpp"
#include "kiln/mesh.hpp"

namespace kiln::fem {

/// x, y and z in space. Those that `coordinates` lacks are the ones of `offset`.
[[nodiscard]] fe::Names position_names(const fe::Expr& coordinates, const Position& offset);

}  // namespace kiln::fem
