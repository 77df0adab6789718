// Bases that are computed from other data: Lagrange bases on simplices, and projections.
#include <array>

#include "fem/evaluation.hpp"
#include "fem/matrix.hpp"
#include "kiln/basis.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using fem::Matrix;

constexpr int max_simplex_order = 15;

/// For each node, how many steps of 1 / order it lies from each face; the slanted face is last.
std::vector<std::array<int, 4>> simplex_nodes(int dimension, int order) {
  std::vector<std::array<int, 4>> nodes;
  for (int z = 0; z <= (dimension == 3 ? order : 0); ++z) {
    for (int y = 0; y + z <= order; ++y) {
      for (int x = 0; x + y + z <= order; ++x) nodes.push_back({x, y, z, order - x - y - z});
    }
  }
  return nodes;
}

/// A node's function is a product of planes, one through each layer of nodes between it and a face.
/// Gives its value and then its gradient.
std::array<double, 4> simplex_function(const std::array<int, 4>& node, int order,
                                       std::span<const double> point) {
  std::array<double, 4> distances{0, 0, 0, 1};
  for (std::size_t d = 0; d < point.size(); ++d) distances[3] -= distances[d] = point[d];
  std::array<double, 4> result{1, 0, 0, 0};
  for (int face = 0; face < 4; ++face) {
    for (int layer = 0; layer < node[face]; ++layer) {
      const double factor = (order * distances[face] - layer) / (node[face] - layer);
      const double slope = static_cast<double>(order) / (node[face] - layer);
      for (int d = 0; d < 3; ++d) {
        result[1 + d] = result[1 + d] * factor + result[0] * slope * (face == 3 ? -1 : face == d);
      }
      result[0] *= factor;
    }
  }
  return result;
}

Matrix whole(const Basis& basis, Evaluation evaluation) {
  return {basis.matrix(evaluation), basis.quantities(evaluation) * basis.points_per_element(),
          basis.nodes_per_element()};
}

}  // namespace

Basis Basis::simplex(int dimension, int order, std::span<const double> points,
                     std::vector<double> weights) {
  require(dimension == 2 || dimension == 3, "a simplex has 2 or 3 dimensions, not {}", dimension);
  require(order >= 0 && order <= max_simplex_order,
          "a basis on a simplex has order 0 to {}, not {}", max_simplex_order, order);
  require(points.size() % dimension == 0, "{} coordinates are not a whole number of points in {}D",
          points.size(), dimension);
  const auto nodes = simplex_nodes(dimension, order);
  const std::size_t count = points.size() / dimension;
  Tabulation table{dimension, Conformity::h1, static_cast<int>(nodes.size()),
                   static_cast<int>(count)};
  table.weights = std::move(weights);
  table.derivatives.resize(dimension * count * nodes.size());
  for (std::size_t p = 0; p < count; ++p) {
    for (const auto& node : nodes) {
      const auto found = simplex_function(node, order, points.subspan(p * dimension, dimension));
      for (int d = 0; d < dimension; ++d) {
        table.derivatives[d * count * nodes.size() + table.values.size()] = found[1 + d];
      }
      table.values.push_back(found[0]);
    }
  }
  return Basis(std::move(table));
}

Basis Basis::projection(const Basis& from, const Basis& to) {
  require(
      from.conformity() == to.conformity() && from.points_per_element() == to.points_per_element(),
      "a projection needs two bases of one kind on the same points, not {} points in {}D and "
      "{} in {}D",
      from.points_per_element(), from.dimension(), to.points_per_element(), to.dimension());
  require(from.nodes().empty() || to.nodes().empty() || from.rule().points == to.rule().points,
          "a projection needs two bases on the same points, but these have different rules");
  if (from.is_tensor() && to.is_tensor() && from.dimension() == to.dimension()) {
    const int points = to.rule().size();
    const int nodes = to.order() + 1;
    const auto fit = [&](std::vector<double> entries) {
      return least_squares({to.interpolation(), points, nodes},
                           {std::move(entries), points, from.order() + 1}, "a projection")
          .entries;
    };
    const std::vector<double> zeros(nodes);
    return from_matrices(to.dimension(), {to.nodes().empty() ? zeros : to.nodes(), zeros},
                         fit(from.interpolation()), fit(from.derivative()));
  }
  // The coefficients of a function in H(div) or H(curl) are numbers, and have no derivative.
  const Matrix target = whole(to, Evaluation::value);
  Tabulation table{from.dimension(), Conformity::h1, from.nodes_per_element(), target.columns};
  table.values = least_squares(target, whole(from, Evaluation::value), "a projection").entries;
  if (from.conformity() == Conformity::h1) {
    const std::vector<double> slopes = from.matrix(Evaluation::gradient);
    const std::ptrdiff_t each = std::ssize(slopes) / from.dimension();
    for (auto first = slopes.begin(); first != slopes.end(); first += each) {
      const Matrix fit =
          least_squares(target, {{first, first + each}, target.rows, table.nodes}, "a projection");
      table.derivatives.insert(table.derivatives.end(), fit.entries.begin(), fit.entries.end());
    }
  }
  table.derivatives.resize(from.dimension() * table.values.size());
  return Basis(std::move(table));
}

}  // namespace kiln
