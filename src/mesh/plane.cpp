#include "mesh/plane.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "mesh/vector3.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// The middle of the heights of `points` along `normal`, and how far they spread.
std::pair<double, double> heights(std::span<const Position> points, const Position& normal) {
  const auto height = [&](const Position& point) { return dot(point, normal); };
  const auto [low, high] = std::ranges::minmax(points, {}, height);
  return {std::midpoint(height(low), height(high)), height(high) - height(low)};
}

}  // namespace

Placement placement_of(std::span<const Position> points, int dimension) {
  // Three points that are far apart span the plane.
  const auto farthest = [&](auto distance) { return std::ranges::max(points, {}, distance); };
  const Position a = farthest([&](const Position& p) { return length(p - points[0]); });
  const Position b = farthest([&](const Position& p) { return length(p - a); });
  const double extent = length(b - a);
  const Position along = unit(b - a);
  const auto spanned = [&](const Position& p) { return cross(along, p - a); };
  const Position across = spanned(farthest([&](const Position& p) { return length(spanned(p)); }));
  const double width = length(across);
  if (dimension == 1 && width <= 1e-9 * extent) {
    Placement line{.direction = along};
    for (int axis = 2; axis > 0 && std::abs(along[axis]) < 1e-9; --axis) {
      line.space_dimension = axis;
      line.offset[axis] = std::abs(a[axis]) < 1e-9 * extent ? 0 : a[axis];
    }
    return line;
  }
  // These make flat elements, which are refused as such.
  if (!(width > 1e-15 * extent)) return {dimension};

  // A file may have six digits, which count from the origin.
  const auto noise = [&](const Position& normal) {
    double size = extent;
    for (int axis = 0; axis < 3; ++axis) size += std::abs(normal[axis] * a[axis]);
    return std::min(2e-5 * size, 1e-3 * width);
  };
  const Position normal = unit(across), up = fe::unit_frame[2];
  const double roughness = heights(points, normal).second;
  const auto [z, spread] = heights(points, up);
  // Heights that a tilted plane explains far better are a slope, and no noise.
  const bool is_slope = spread > 1e-9 * extent && roughness < 1e-3 * spread;
  if (spread <= noise(up) && !is_slope) {
    return {2, {0, 0, std::abs(z) <= spread + 1e-14 * extent ? 0 : z}};
  }
  if (dimension == 2 && roughness <= noise(normal)) return {.direction = normal};
  return {};
}

bool is_flat(const Arrays& mesh) {
  if (mesh.space_dimension == mesh.dimension()) return true;
  std::vector<Position> nodes(mesh.coordinates.size() / mesh.space_dimension);
  for (std::size_t node = 0; node < nodes.size(); ++node) nodes[node] = mesh.node(node);
  return placement_of(nodes, mesh.dimension()).direction.has_value();
}

std::string describe(const Position& place, const Arrays& mesh) {
  return fmt::format(
      "({:g}, {:g}{})", place[0], place[1],
      mesh.space_dimension == 3 || mesh.offset[2] != 0 ? fmt::format(", {:g}", place[2]) : "");
}

}  // namespace kiln::meshing
