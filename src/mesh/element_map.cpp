#include "mesh/element_map.hpp"

#include "kiln/element/line.hpp"
#include "mesh/tensor.hpp"

namespace kiln::meshing {
namespace {

using Polynomial = fe::ValueAndSlope<double>;
using Polynomials = std::array<Polynomial, Mesh::max_geometry_order + 1>;

/// The Lagrange polynomials of order + 1 equispaced nodes, at `r`.
Polynomials lagrange(int order, double r) {
  std::array<double, Mesh::max_geometry_order + 1> nodes{};
  for (int i = 0; i <= order; ++i) nodes[i] = static_cast<double>(2 * i - order) / order;
  Polynomials result{};
  for (int i = 0; i <= order; ++i) {
    result[i] = fe::lagrange_polynomial(std::span(nodes).first(order + 1), i, r);
  }
  return result;
}

}  // namespace

MappedPoint map_point(const Mesh& mesh, std::int32_t element, const Position& reference) {
  const int dimension = mesh.dimension();
  const int order = mesh.geometry_order();
  std::array<Polynomials, 3> along{};
  for (int axis = 0; axis < dimension; ++axis) along[axis] = lagrange(order, reference[axis]);
  const int stride = mesh.nodes_per_element();
  const std::int32_t* nodes = &mesh.element_nodes()[static_cast<std::size_t>(element) * stride];
  const double* coordinates = mesh.coordinates().data();

  MappedPoint point;
  if (dimension == 2) point.tangents[2][2] = 1;
  for (int local = 0; local < stride; ++local) {
    const auto [i, j, k] = grid_place(local, order + 1);
    const Polynomial r = along[0][i];
    const Polynomial s = along[1][j];
    const Polynomial t = along[2][k];
    for (int axis = 0; axis < dimension; ++axis) {
      const double x = coordinates[static_cast<std::size_t>(nodes[local]) * dimension + axis];
      point.position[axis] += r.value * s.value * t.value * x;
      point.tangents[0][axis] += r.slope * s.value * t.value * x;
      point.tangents[1][axis] += r.value * s.slope * t.value * x;
      point.tangents[2][axis] += r.value * s.value * t.slope * x;
    }
  }
  return point;
}

}  // namespace kiln::meshing
