#include "mesh/plane.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/vector3.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using meshing::combine;
using meshing::cross;
using meshing::dot;
using meshing::length;
using meshing::unit;

Position along(int axis) {
  Position direction{};
  direction[axis] = 1;
  return direction;
}

/// The least and the greatest height of `points` along `normal`.
std::pair<double, double> heights(std::span<const Position> points, const Position& normal) {
  const auto height = [&](const Position& point) { return dot(point, normal); };
  const auto [low, high] = std::ranges::minmax(points, {}, height);
  return {height(low), height(high)};
}

std::ptrdiff_t steepest_of(const Position& vector) {
  return std::ranges::max_element(vector, {}, [](double x) { return std::abs(x); }) -
         vector.begin();
}

Position without(const Position& vector, const Position& direction) {
  return combine(1, vector, -dot(vector, direction), direction);
}

Plane plane_across(const Position& normal, double height) {
  const std::ptrdiff_t steepest = steepest_of(normal);
  const Position first = unit(without(along(steepest == 0 ? 1 : 0), normal));
  const Position second = unit(without(without(along(steepest == 2 ? 1 : 2), normal), first));
  return {combine(height, normal, 0, {}), {first, second}};
}

Plane line_along(Position direction, const Position& point, double extent) {
  const std::ptrdiff_t steepest = steepest_of(direction);
  const double sign = std::copysign(1.0, direction[steepest]);
  for (double& x : direction) x = std::abs(x) < 1e-9 ? 0 : sign * x;
  Position origin = without(point, direction);
  for (double& x : origin) x = std::abs(x) < 1e-9 * extent ? 0 : x;
  return {origin, {direction, unit(without(along(steepest == 1 ? 2 : 1), direction))}};
}

}  // namespace

Position Plane::to_space(const Position& coordinates) const noexcept {
  return combine(1, combine(1, origin, coordinates[2], cross(axes[0], axes[1])), 1,
                 combine(coordinates[0], axes[0], coordinates[1], axes[1]));
}

Position Plane::from_space(const Position& place) const noexcept {
  const Position offset = combine(1, place, -1, origin);
  return {dot(offset, axes[0]), dot(offset, axes[1]), dot(offset, cross(axes[0], axes[1]))};
}

std::string Plane::code(std::string_view a, std::string_view b) const {
  std::string text;
  for (int i = 0; i < 3; ++i) {
    text += fmt::format("{}{:.17e}", i > 0 ? ", " : "", origin[i]);
    if (axes[0][i] != 0) text += fmt::format(" + {:.17e} * ({})", axes[0][i], a);
    if (axes[1][i] != 0) text += fmt::format(" + {:.17e} * ({})", axes[1][i], b);
  }
  return text;
}

std::pair<int, Plane> meshing::fit_flat(std::span<const Position> points, int dimension) {
  // Three points that are far apart span the plane.
  const auto farthest = [&](auto distance) { return std::ranges::max(points, {}, distance); };
  const Position a =
      farthest([&](const Position& p) { return length(combine(1, p, -1, points[0])); });
  const Position b = farthest([&](const Position& p) { return length(combine(1, p, -1, a)); });
  const double extent = length(combine(1, b, -1, a));
  const Position direction = unit(combine(1, b, -1, a));
  const auto spanned = [&](const Position& p) { return cross(direction, combine(1, p, -1, a)); };
  const Position across = spanned(farthest([&](const Position& p) { return length(spanned(p)); }));
  const double width = length(across);
  if (dimension == 1 && width <= 1e-9 * extent) return {1, line_along(direction, a, extent)};
  // These make flat elements, which are refused as such.
  if (!(width > 1e-15 * extent)) return {dimension, {}};

  for (const Position& normal : {along(2), along(1), along(0), unit(across)}) {
    // A file may have six digits, which count from the origin.
    double size = extent;
    for (int axis = 0; axis < 3; ++axis) size += std::abs(normal[axis] * a[axis]);
    const auto [low, high] = heights(points, normal);
    const double spread = high - low;
    const double noise = std::min(2e-5 * size, 1e-3 * width);
    const bool is_tilted = std::ranges::count(normal, 0.0) < 2;
    // Heights that the tilted plane explains far better are a slope, and no noise.
    const auto [least, most] = heights(points, unit(across));
    const bool is_slope = !is_tilted && spread > 1e-9 * extent && most - least < 1e-3 * spread;
    if (spread > noise || is_slope) continue;
    const double middle = low + spread / 2;
    return {2, plane_across(normal, std::abs(middle) <= spread + 1e-14 * extent ? 0 : middle)};
  }
  return {3, {}};
}

std::string meshing::describe(const Position& place, int dimension, const Plane& plane) {
  return fmt::format("({:g}, {:g}{})", place[0], place[1],
                     dimension == 3 || plane != Plane{} ? fmt::format(", {:g}", place[2]) : "");
}

}  // namespace kiln
