#pragma once
#include <span>
#include <string>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

/// The plane in which `points` lie but for rounding; throws if there is none. Its axes are the two
/// of space that are nearest to it, so that a plane of constant x, y or z keeps its coordinates.
[[nodiscard]] Plane fit_plane(std::span<const Position> points);

/// Such as "(0.5, 1)", for a place in space. It has a z unless the mesh lies in z = 0.
[[nodiscard]] std::string describe(const Position& place, int dimension, const Plane& plane);

}  // namespace kiln::meshing
