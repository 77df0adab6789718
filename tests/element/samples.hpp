#pragma once
#include <cmath>
#include <random>
#include <vector>

#include "kiln/element/element.hpp"

namespace kiln::fe {

using enum Shape;
using Vector = std::vector<double>;

inline const std::vector<Shape> all_cells{line,       triangle, quadrilateral, tetrahedron,
                                          hexahedron, prism,    pyramid};
inline const std::vector<Shape> vector_cells{triangle, quadrilateral, tetrahedron, hexahedron};

inline Vector random_numbers(int count, unsigned seed) {
  std::mt19937 engine(seed);
  Vector numbers(count);
  for (double& number : numbers) number = std::uniform_real_distribution(-1.0, 1.0)(engine);
  return numbers;
}

/// Weighted means of the vertices, which come near the surface too.
inline std::vector<Point> random_points(Shape cell, int count, unsigned seed = 1) {
  std::mt19937 engine(seed);
  std::vector<Point> points(count);
  for (Point& point : points) {
    double total = 0;
    for (const Point& vertex : reference_cell(cell).vertices) {
      const double weight = std::pow(std::exponential_distribution(1.0)(engine), 2);
      total += weight;
      for (int axis = 0; axis < 3; ++axis) point[axis] += weight * vertex[axis];
    }
    for (double& coordinate : point) coordinate /= total;
  }
  return points;
}

inline Vector times(const DenseMatrix& matrix, const Vector& vector) {
  return (matrix * DenseMatrix{vector, static_cast<int>(vector.size()), 1}).entries;
}

/// The largest difference, or infinity if the two cannot be compared.
inline double distance(const Vector& a, const Vector& b) {
  if (a.size() != b.size() || a.empty()) return INFINITY;
  double largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i] - b[i])) return INFINITY;
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest;
}

}  // namespace kiln::fe
