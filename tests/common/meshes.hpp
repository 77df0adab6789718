#pragma once
#include <string>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/mesh.hpp"

namespace kiln::test {

/// The last two mix triangles with quadrilaterals, and all four solids.
enum class Cells : std::uint8_t {
  lines,
  triangles,
  quadrilaterals,
  tetrahedra,
  hexahedra,
  prisms,
  pyramids,
  mixed_flat,
  mixed_solid,
};

[[nodiscard]] std::vector<Cells> all_cells();
[[nodiscard]] std::string name_of(Cells cells);

enum class Warp : std::uint8_t {
  none,
  distorted,  ///< Straight edges, between vertices that a smooth map has moved.
  curved,     ///< The same map, followed to second order.
};

/// The unit line, square or cube of `n` steps along each axis, whatever the warp. Its vertices are
/// numbered at random, and each cell lists them in a random one of its symmetries. The groups are
/// the faces xmin to zmax, the elements "left" and "right" (by the step along x), the point
/// "origin" and, in three dimensions, the curve "x_axis". With a `comm`, a part with ghosts.
[[nodiscard]] Mesh shuffled_mesh(Cells cells, int n, Warp warp = Warp::none, const Comm& comm = {});

/// The unit square or cube bent into a sector of `angle` about the z axis: x becomes the radius,
/// from `inner` to 1. It is curved, and ymax is periodic with ymin.
[[nodiscard]] Mesh sector(Cells cells, int n, double angle, double inner = 0.5);

/// Seeded points of the unit line, square or cube.
[[nodiscard]] std::vector<Position> scattered_points(int dimension, int count);

}  // namespace kiln::test
