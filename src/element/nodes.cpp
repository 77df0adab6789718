#include "element/nodes.hpp"

#include <algorithm>

#include "kiln/element/rule.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// The line's nodes for each order.
using Lines = std::vector<std::vector<double>>;
using Barycentric = std::array<double, 4>;

/// Isaac's recursive nodes: a weighted mean of the nodes that the same `steps` give on the facets.
/// Bit v of `vertices` says whether vertex v belongs to the simplex.
Barycentric simplex_node(const Lines& lines, const std::array<int, 4>& steps, unsigned vertices) {
  int order = 0;
  for (int v = 0; v < 4; ++v) order += (vertices >> v & 1) != 0 ? steps[v] : 0;
  Barycentric node{};
  double total = 0;
  for (int v = 0; v < 4; ++v) {
    if ((vertices >> v & 1) == 0) continue;
    if (vertices == 1U << v) {
      node[v] = 1;
      return node;
    }
    const double weight = 1 + lines[order][order - steps[v]];
    const Barycentric on_facet = simplex_node(lines, steps, vertices ^ (1U << v));
    for (int i = 0; i < 4; ++i) node[i] += weight * on_facet[i];
    total += weight;
  }
  for (double& part : node) part /= total;
  return node;
}

/// Each of x and y has the relative place that it has on a triangular face, and the height blends
/// those on the faces.
Point pyramid_node(const Lines& lines, int order, const Index& index) {
  const auto on_face = [&](int i) {
    return simplex_node(lines, {order - index[2] - i, i, index[2]}, 0b111);
  };
  const Barycentric a = on_face(index[0]);
  const Barycentric b = on_face(index[1]);
  const double z = a[2] + b[2] - on_face(0)[2];
  if (index[2] == order) return {0, 0, z};
  return {(1 - z) * (a[1] - a[0]) / (a[1] + a[0]), (1 - z) * (b[1] - b[0]) / (b[1] + b[0]), z};
}

}  // namespace

std::vector<double> line_nodes(int order, Spacing spacing) {
  require(order >= 0, "nodes cannot have order {}", order);
  if (order == 0) return {0.0};
  if (spacing == Spacing::lobatto) return Quadrature::lobatto(order + 1).points;
  if (spacing == Spacing::gauss) return Quadrature::gauss(order + 1).points;
  std::vector<double> nodes(order + 1);
  for (int i = 0; i <= order; ++i) nodes[i] = static_cast<double>(2 * i - order) / order;
  return nodes;
}

std::vector<Point> lattice_nodes(Shape cell, const Index& steps, Spacing spacing) {
  if (steps == Index{}) return quadrature(cell, 0).points;
  const Collapse collapse(cell);
  Lines lines;
  for (int order = 0; order <= std::ranges::max(steps); ++order) {
    lines.push_back(line_nodes(order, spacing));
  }
  std::vector<Point> nodes;
  for (const Index& index : collapse.lattice(steps)) {
    if (cell == Shape::pyramid) {
      nodes.push_back(pyramid_node(lines, steps[0], index));
      continue;
    }
    // The axes that are not centred span a simplex, whose vertex 3 is the origin.
    Point& node = nodes.emplace_back();
    std::array<int, 4> parts{index[0], index[1], index[2], steps[0]};
    unsigned vertices = 0b1000;
    for (int axis = 0; axis < reference_cell(cell).dimension; ++axis) {
      if (collapse.is_centred(axis)) {
        node[axis] = lines[steps[axis]][index[axis]];
      } else if (spacing == Spacing::equispaced) {
        node[axis] = static_cast<double>(index[axis]) / steps[axis];
      } else {
        vertices |= 1U << axis;
        parts[3] -= index[axis];
      }
    }
    if (vertices == 0b1000) continue;
    const Barycentric place = simplex_node(lines, parts, vertices);
    node = node + Point{place[0], place[1], place[2]};
  }
  return nodes;
}

}  // namespace kiln::fe
