#pragma once
#include <cstdint>
#include <vector>

#include "kiln/element/cell.hpp"
#include "kiln/quadrature.hpp"

namespace kiln::fe {

/// A rule for integrals over a reference cell.
struct Rule {
  static constexpr int max_degree = 2 * Quadrature::max_points - 3;

  Shape cell = Shape::point;
  std::vector<Point> points;
  std::vector<double> weights;
  /// The rule whose tensor product this is, with x fastest. Empty if there is none.
  Quadrature line;
};

enum class Scheme : std::uint8_t {
  gauss,    ///< Few points, all inside the cell.
  lobatto,  ///< On intervals, quadrilaterals and hexahedra alone.
};

/// A rule with positive weights that is exact for the Lagrange functions of order `degree`. Those
/// on triangles to degree 14 and on tetrahedra to degree 10 have the symmetry of the cell.
[[nodiscard]] Rule quadrature(Shape cell, int degree, Scheme scheme = Scheme::gauss);

}  // namespace kiln::fe
