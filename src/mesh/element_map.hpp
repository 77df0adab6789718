#pragma once
#include <array>
#include <cstdint>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

struct MappedPoint {
  Position position{};
  std::array<Position, 3> tangents{};
};

/// `Mesh::position` and `Mesh::tangents` at once, for an element that exists. In two
/// dimensions they are in the coordinates of the mesh's plane.
[[nodiscard]] MappedPoint map_point(const Mesh& mesh, std::int32_t element,
                                    const Position& reference);

}  // namespace kiln::meshing
