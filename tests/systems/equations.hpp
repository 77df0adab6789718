#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/fe.hpp"

namespace kiln::fe {

using kiln::test::fails_with;
constexpr double pi = std::numbers::pi;
inline const SolverOptions iteratively{.solver = Solver::iterative};

class Equations : public kiln::test::DeviceTest {
 protected:
  template <class Elements = std::vector<ElementKind>>
  FunctionSpace space(const Mesh& mesh, const Elements& elements) const {
    return {mesh, elements, {.device = device()}};
  }
};

/// The largest difference over the largest value, at points that are no nodes of the test meshes.
inline double error_of(const Expr& found, const Expr& exact, const Mesh& mesh) {
  std::vector<Position> points;
  for (int k = 0; k < 20; ++k) {
    const std::int32_t element = (7919 * k) % mesh.element_count();
    points.push_back(mesh.position(
        element, {0.21, mesh.dimension() > 1 ? 0.33 : 0, mesh.dimension() > 2 ? 0.17 : 0}));
  }
  const Expr zero_on_mesh = 0 * spatial_coordinate(mesh)[0];
  double error = 0, size = 0;
  for (const double value : probe(found - exact, points)) {
    if (!(std::abs(value) <= error)) error = std::abs(value);
  }
  for (const double value : probe((1 + zero_on_mesh) * exact, points))
    size = std::max(size, std::abs(value));
  return error / size;
}

inline bool says(const Report& report, std::string_view words) {
  return report.method.find(words) != std::string::npos;
}

inline Expr stress(const Expr& u) {
  return 2 * 80e9 * sym(grad(u)) + 120e9 * div(u) * identity(u.shape()[0]);
}

}  // namespace kiln::fe
