#pragma once
#include <optional>
#include <span>
#include <string>

#include "mesh/state.hpp"

namespace kiln::meshing {

/// Where the nodes of a curve or a surface lie, but for rounding.
struct Placement {
  int space_dimension = 3;  ///< The coordinates up to the last that varies.
  Position offset{};        ///< The others.
  /// Along the line of a straight curve, or across the plane of a flat surface.
  std::optional<Position> direction;
};

[[nodiscard]] Placement placement_of(std::span<const Position> points, int dimension);

/// Whether the elements fill part of a line, a plane or space, so that two cannot cross.
[[nodiscard]] bool is_flat(const Arrays& mesh);

/// Such as "(0.5, 1)", for a place in space. It has a z unless the mesh lies in z = 0.
[[nodiscard]] std::string describe(const Position& place, const Arrays& mesh);

}  // namespace kiln::meshing
