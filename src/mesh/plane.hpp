#pragma once
#include <span>
#include <string>
#include <utility>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

/// The fewest axes, and at least `dimension`, that hold `points` but for rounding, and where those
/// lie. They are the nearest to those of space, so a plane of constant x, y or z keeps coordinates.
[[nodiscard]] std::pair<int, Plane> fit_flat(std::span<const Position> points, int dimension);

/// Such as "(0.5, 1)", for a place in space. It has a z unless the mesh lies in z = 0.
[[nodiscard]] std::string describe(const Position& place, int dimension, const Plane& plane);

}  // namespace kiln::meshing
