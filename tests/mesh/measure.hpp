#pragma once
#include <cmath>

#include "kiln/element/rule.hpp"
#include "kiln/mesh.hpp"

namespace kiln::test {

inline double distance(const Position& a, const Position& b) {
  return std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]);
}

inline double determinant(const fe::Frame& j) {
  return j[0][0] * (j[1][1] * j[2][2] - j[1][2] * j[2][1]) -
         j[0][1] * (j[1][0] * j[2][2] - j[1][2] * j[2][0]) +
         j[0][2] * (j[1][0] * j[2][1] - j[1][1] * j[2][0]);
}

/// Or the area, or the length. The rule is exact for flat geometry of order 2.
inline double volume(const Mesh& mesh) {
  double sum = 0;
  for (const auto [shape, first, count] : mesh.blocks()) {
    const fe::Rule rule = fe::quadrature(shape, 5);
    for (int element = first; element < first + count; ++element) {
      for (std::size_t i = 0; i < rule.points.size(); ++i) {
        sum += rule.weights[i] * determinant(mesh.tangents(element, rule.points[i]));
      }
    }
  }
  return sum;
}

/// A point of an entity's own reference cell, in some orientation.
inline Position place_on(const Mesh& mesh, int dimension, Face entity, const fe::Point& point,
                         int orientation = 0) {
  const fe::ReferenceCell& cell = fe::reference_cell(mesh.shape(entity.element));
  return mesh.position(entity.element, cell.embedding(dimension, entity.local, orientation)(point));
}

inline Position centre(const Mesh& mesh, Face entity, int dimension) {
  const Shape shape =
      fe::reference_cell(mesh.shape(entity.element)).entity(dimension, entity.local).type;
  return place_on(mesh, dimension, entity, fe::quadrature(shape, 0).points[0]);
}

inline Position centre(const Mesh& mesh, Face face) {
  return centre(mesh, face, mesh.dimension() - 1);
}

/// It is inside every reference cell, and on no plane of symmetry.
inline constexpr fe::Point inner_point{0.13, 0.31, 0.22};

}  // namespace kiln::test
