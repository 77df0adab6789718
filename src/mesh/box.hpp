#pragma once
#include "kiln/mesh.hpp"

namespace kiln::meshing {

/// This rank's part of the unit line, square or cube, with `counts` elements along the axes.
[[nodiscard]] Mesh tensor_box(std::span<const std::int64_t> counts, const Comm& comm);

}  // namespace kiln::meshing
