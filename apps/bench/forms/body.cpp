#include "bench/forms/body.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bench/measure/check.hpp"
#include "kiln/cells.hpp"

namespace kiln::bench {
namespace {

/// Exact for the linear forms on affine cells. Hexahedra have order + 1 points a side.
int degree_of(Equation equation, Shape cell, int order) {
  if (cell == Shape::hexahedron) return 2 * order + 1;
  return equation == Equation::neo_hookean ? 2 * order : 2 * order - 2;
}

Tensor slopes_at(const DenseMatrix& derivatives, int point, std::span<const std::int32_t> nodes,
                 std::span<const double> values, int components) {
  Tensor slopes{};
  for (int d = 0; d < 3; ++d) {
    for (int n = 0; n < derivatives.columns; ++n) {
      const double factor = derivatives(d * derivatives.rows / 3 + point, n);
      for (int c = 0; c < components; ++c) {
        slopes[3 * c + d] += factor * values[std::size_t{1} * nodes[n] * components + c];
      }
    }
  }
  return slopes;
}

/// The change of the flux or of the first Piola stress, for a change `h` of the gradient.
Tensor response(Equation equation, const Tensor& h, const Tensor& deformation) {
  if (equation == Equation::poisson) return h;
  const Tensor undone = inverse(deformation), change = product(undone, h);
  const Tensor turned = transposed(product(change, undone)), across = transposed(undone);
  const double factor = shear_modulus - first_modulus * std::log(determinant(deformation));
  Tensor stress{};
  for (int k = 0; k < 9; ++k) {
    stress[k] = shear_modulus * h[k] + factor * turned[k] +
                first_modulus * (change[0] + change[4] + change[8]) * across[k];
  }
  return stress;
}

}  // namespace

Tensor transposed(const Tensor& a) {
  return {a[0], a[3], a[6], a[1], a[4], a[7], a[2], a[5], a[8]};
}

Tensor product(const Tensor& a, const Tensor& b) {
  Tensor result{};
  for (int k = 0; k < 9; ++k) {
    for (int j = 0; j < 3; ++j) result[k] += a[k / 3 * 3 + j] * b[3 * j + k % 3];
  }
  return result;
}

double determinant(const Tensor& a) {
  return a[0] * (a[4] * a[8] - a[5] * a[7]) - a[1] * (a[3] * a[8] - a[5] * a[6]) +
         a[2] * (a[3] * a[7] - a[4] * a[6]);
}

Tensor inverse(const Tensor& a) {
  const auto at = [&](int row, int column) { return a[row % 3 * 3 + column % 3]; };
  const double scale = 1 / determinant(a);
  Tensor result{};
  for (int i = 0; i < 3; ++i) {
    for (int j = 0; j < 3; ++j) {
      result[3 * j + i] =
          scale * (at(i + 1, j + 1) * at(i + 2, j + 2) - at(i + 1, j + 2) * at(i + 2, j + 1));
    }
  }
  return result;
}

// Each cube and each of its faces is cut from its corner of least rank, so neighbours agree.
Mesh random_tetrahedra(std::int64_t side) {
  const std::int64_t row = side + 1;
  const std::vector<double> ranks = random_values(row * row * row, 1);
  std::vector<double> points = random_values(3 * ranks.size(), 2);
  for (std::int64_t i = 0; i < std::ssize(points); ++i) {
    const std::int64_t place = std::array{i / 3, i / 3 / row, i / 3 / row / row}[i % 3] % row;
    const double shift = place == 0 || place == side ? 0 : 0.1 * points[i];
    points[i] = (static_cast<double>(place) + shift) / static_cast<double>(side);
  }
  CellArray cells;
  for (std::int64_t cube = 0; cube < side * side * side; ++cube) {
    const auto vertex = [&](int corner) {
      return static_cast<std::int32_t>(
          cube % side + corner % 2 +
          row * (cube / side % side + corner / 2 % 2 + row * (cube / side / side + corner / 4)));
    };
    const auto rank = [&](int corner) { return std::pair(ranks[vertex(corner)], vertex(corner)); };
    const int apex = std::ranges::min(std::array{0, 1, 2, 3, 4, 5, 6, 7}, {}, rank);
    for (int axis = 0; axis < 3; ++axis) {
      const int far = apex ^ 1 << axis, a = 1 << (axis + 1) % 3, b = 1 << (axis + 2) % 3;
      const int first = std::ranges::min(std::array{far, far ^ a, far ^ b, far ^ a ^ b}, {}, rank);
      for (const int next : {first ^ a, first ^ b}) {
        for (const int corner : {apex, first, next, first ^ a ^ b}) {
          cells.nodes.push_back(vertex(corner));
        }
      }
    }
  }
  return mesh_from_arrays(points, 3, {cells});
}

Body::Body(Equation of, const Mesh& on, int order)
    : equation(of),
      mesh(on),
      degree(degree_of(of, on.blocks()[0].shape, order)),
      rule(fe::quadrature(on.blocks()[0].shape, degree)),
      numbering(number_nodes(on, order)),
      table(fe::Element(fe::Family::lagrange, rule.cell, order).tabulate(rule.points)),
      geometry_table(
          fe::Element(fe::Family::lagrange, rule.cell, on.geometry_order(), fe::Spacing::equispaced)
              .tabulate(rule.points)) {}

Tensor Body::jacobian(std::int32_t element, int point) const {
  return slopes_at(geometry_table.derivatives, point, mesh.nodes_of(element), mesh.coordinates(),
                   3);
}

Tensor Body::slopes(std::span<const double> vector, std::int32_t element, int point) const {
  const std::size_t first = std::size_t{1} * element * table.values.columns;
  return slopes_at(table.derivatives, point, std::span(numbering.element_nodes).subspan(first),
                   vector, components());
}

Tensor Body::deformation(const Tensor& inverse_jacobian, std::int32_t element, int point) const {
  Tensor result{};
  if (!state.empty()) result = product(slopes(state, element, point), inverse_jacobian);
  for (int k = 0; k < 9; k += 4) result[k] += 1;
  return result;
}

double Body::least_bytes(int scalar_bytes) const {
  const double places = static_cast<double>(mesh.element_count()) * (is_affine() ? 1 : points());
  const double vectors = equation == Equation::neo_hookean ? 3 : 2;
  return 4 * static_cast<double>(numbering.element_nodes.size()) +
         scalar_bytes * (places * (equation == Equation::poisson ? 6 : 9) +
                         vectors * numbering.node_count * components());
}

double Body::error(std::span<const double> input, std::span<const double> output) const {
  constexpr int samples = 2000;
  if (std::isnan(std::accumulate(output.begin(), output.end(), 0.0))) return NAN;
  const int period = numbering.node_count / samples | 1, nodes = table.values.columns;
  const auto is_sampled = [&](std::int32_t node) { return node % period == 0; };
  std::vector<double> expected(std::size_t{1} * (numbering.node_count / period + 1) * components());
  for (std::int32_t e = 0; e < mesh.element_count(); ++e) {
    const auto own = std::span(numbering.element_nodes).subspan(std::size_t{1} * e * nodes, nodes);
    if (std::ranges::none_of(own, is_sampled)) continue;
    for (int point = 0; point < points(); ++point) {
      const Tensor map = jacobian(e, point), back = inverse(map);
      const Tensor flux = product(
          response(equation, product(slopes(input, e, point), back), deformation(back, e, point)),
          transposed(back));
      for (int n = 0; n < nodes; ++n) {
        for (int k = 0; k < 3 * components() && is_sampled(own[n]); ++k) {
          expected[own[n] / period * components() + k / 3] +=
              rule.weights[point] * determinant(map) * flux[k] *
              table.derivatives(k % 3 * points() + point, n);
        }
      }
    }
  }
  RelativeError distance;
  for (std::size_t node = 0; std::cmp_less(node, numbering.node_count); node += period) {
    for (int c = 0; c < components(); ++c) {
      distance.add(output[node * components() + c], expected[node / period * components() + c]);
    }
  }
  return distance.value();
}

}  // namespace kiln::bench
