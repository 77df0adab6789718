#pragma once
#include <cstdint>
#include <optional>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

/// The determinant of the element's Jacobian at its centre.
[[nodiscard]] double central_determinant(const MeshData& data, std::int32_t element);

/// A place where the element is flat or folded over, if it has one. A determinant that only
/// touches zero on the element's surface, as at a straight angle, is accepted: quadrature points
/// lie inside.
///
/// The test bounds the Jacobian by the element's Bezier control net. Where that proves nothing it
/// halves the element along every axis, up to four times, and looks at the corners of the pieces.
[[nodiscard]] std::optional<Position> find_tangle(const MeshData& data, std::int32_t element);

}  // namespace kiln::meshing
