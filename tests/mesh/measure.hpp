#pragma once
#include <cmath>
#include <functional>

#include "kiln/mesh.hpp"

namespace kiln::test {

/// The Jacobian determinant of `map`. Central differences are exact for a quadratic.
inline double determinant(int dimension, const std::function<Position(const Position&)>& map,
                          const Position& reference) {
  std::array<Position, 3> j{Position{}, Position{}, Position{0, 0, 1}};
  for (int axis = 0; axis < dimension; ++axis) {
    Position before = reference;
    Position after = reference;
    before[axis] -= 0.5;
    after[axis] += 0.5;
    before = map(before);
    after = map(after);
    for (int i = 0; i < 3; ++i) j[axis][i] = after[i] - before[i];
  }
  return j[0][0] * (j[1][1] * j[2][2] - j[1][2] * j[2][1]) -
         j[0][1] * (j[1][0] * j[2][2] - j[1][2] * j[2][0]) +
         j[0][2] * (j[1][0] * j[2][1] - j[1][1] * j[2][0]);
}

/// By the three-point Gauss rule, which is exact for geometry of order 2.
inline double volume(const Mesh& mesh) {
  const std::array points{-std::sqrt(0.6), 0.0, std::sqrt(0.6)};
  const std::array weights{5.0 / 9, 8.0 / 9, 5.0 / 9};
  const bool solid = mesh.dimension() == 3;
  double sum = 0;
  for (int element = 0; element < mesh.element_count(); ++element) {
    const auto map = [&](const Position& r) { return mesh.position(element, r); };
    for (int i = 0; i < (solid ? 27 : 9); ++i) {
      sum += weights[i % 3] * weights[i / 3 % 3] * (solid ? weights[i / 9] : 1) *
             determinant(mesh.dimension(), map, {points[i % 3], points[i / 3 % 3], points[i / 9]});
    }
  }
  return sum;
}

inline Position centre(const Mesh& mesh, Face face) {
  Position reference{};
  reference[face.local / 2] = face.local % 2 == 0 ? -1 : 1;
  return mesh.position(face.element, reference);
}

}  // namespace kiln::test
