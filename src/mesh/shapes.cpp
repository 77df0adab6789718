#include "mesh/shapes.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

std::array<ReferenceCell, 8> make_reference_cells() {
  // clang-format off
  return {{
      {"points", 0, {}, {{0, 0, 0}}, {}},
      {"lines", 1, {1}, {{0, 0, 0}, {1, 0, 0}}, {{0, 1}}},
      {"triangles", 2, {2}, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, {{0, 1}, {1, 2}, {2, 0}, {0, 1, 2}}},
      {"quadrilaterals", 2, {1, 1}, {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}},
       {{0, 1}, {1, 2}, {2, 3}, {3, 0}, {0, 1, 2, 3}}},
      {"tetrahedra", 3, {3}, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
       {{0, 1}, {1, 2}, {2, 0}, {3, 0}, {3, 2}, {3, 1},
        {0, 2, 1}, {0, 1, 3}, {0, 3, 2}, {3, 1, 2}, {0, 1, 2, 3}}},
      {"hexahedra", 3, {1, 1, 1},
       {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}},
       {{0, 1}, {0, 3}, {0, 4}, {1, 2}, {1, 5}, {2, 3}, {2, 6}, {3, 7}, {4, 5}, {4, 7}, {5, 6},
        {6, 7}, {0, 3, 2, 1}, {0, 1, 5, 4}, {0, 4, 7, 3}, {1, 2, 6, 5}, {2, 3, 7, 6}, {4, 5, 6, 7},
        {0, 1, 2, 3, 4, 5, 6, 7}}},
      {"prisms", 3, {2, 1}, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
       {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 4}, {2, 5}, {3, 4}, {3, 5}, {4, 5},
        {0, 2, 1}, {3, 4, 5}, {0, 1, 4, 3}, {0, 3, 5, 2}, {1, 2, 5, 4}, {0, 1, 2, 3, 4, 5}}},
      {"pyramids", 3, {}, {}, {}},
  }};
  // clang-format on
}

std::vector<LatticePoint> lattice(Shape shape, int order);

/// The nodes that are not on a cell's surface. They form a smaller cell of the same shape.
std::vector<LatticePoint> inner_lattice(Shape shape, int order) {
  std::vector<LatticePoint> points;
  if (shape == Shape::line) {
    for (int i = 1; i < order; ++i) points.push_back({i, 0, 0});
  } else if (shape == Shape::prism) {
    for (const LatticePoint& base : inner_lattice(Shape::triangle, order)) {
      for (const LatticePoint& height : lattice(Shape::line, order - 2)) {
        points.push_back({base[0], base[1], height[0] + 1});
      }
    }
  } else {
    const ReferenceCell& cell = reference_cell(shape);
    points = lattice(shape, order - cell.factors[0] - 1);
    for (LatticePoint& point : points) {
      for (int axis = 0; axis < cell.dimension; ++axis) ++point[axis];
    }
  }
  return points;
}

/// A cell's nodes, times its order: the corners, and then the inside of each entity.
std::vector<LatticePoint> lattice(Shape shape, int order) {
  if (order <= 0) return std::vector<LatticePoint>(order == 0 ? 1 : 0);
  const ReferenceCell& cell = reference_cell(shape);
  std::vector<LatticePoint> points;
  points.reserve(cell.corners.size());
  for (const auto& [i, j, k] : cell.corners) points.push_back({order * i, order * j, order * k});
  for (std::size_t index = 0; index + 1 < cell.entities.size(); ++index) {
    const std::vector<int>& corners = cell.entities[index];
    const LatticePoint& origin = cell.corners[corners[0]];
    static constexpr std::array shapes{Shape::line, Shape::triangle, Shape::quadrilateral};
    for (const LatticePoint& inner : inner_lattice(shapes[corners.size() - 2], order)) {
      LatticePoint& point = points.emplace_back();
      for (int axis = 0; axis < 3; ++axis) {
        point[axis] = order * origin[axis] +
                      inner[0] * (cell.corners[corners[1]][axis] - origin[axis]) +
                      inner[1] * (cell.corners[corners.back()][axis] - origin[axis]);
      }
    }
  }
  const std::vector<LatticePoint> inner = inner_lattice(shape, order);
  points.insert(points.end(), inner.begin(), inner.end());
  return points;
}

int order_with(Shape shape, int nodes) {
  const ReferenceCell& cell = reference_cell(shape);
  const auto edges = std::ranges::count(cell.entities, 2U, &std::vector<int>::size);
  for (int order = 1; order <= Mesh::max_geometry_order; ++order) {
    if (nodes == std::ssize(lattice(shape, order)) ||
        (order == 2 && nodes == cell.corner_count() + edges)) {
      return order;
    }
  }
  fail(ErrorKind::invalid_argument, "{} of order 1 to {} never have {} nodes", cell.plural,
       Mesh::max_geometry_order, nodes);
}

/// Where a quadratic cell has no node at the centre of an entity, its polynomials put that centre
/// at a sum over the entity's corners and edges. This hands the centre's `weight` on to those.
void share_out(const ReferenceCell& cell, const std::vector<int>& entity, double weight,
               std::vector<double>& weights) {
  const auto holds = [&](int corner) { return std::ranges::count(entity, corner) > 0; };
  for (const int corner : entity) weights[corner] -= weight / 4;
  for (std::size_t edge = 0; cell.entities[edge].size() == 2; ++edge) {
    if (std::ranges::all_of(cell.entities[edge], holds)) {
      weights[cell.corners.size() + edge] += 2 * weight / static_cast<double>(entity.size());
    }
  }
}

}  // namespace

const ReferenceCell& reference_cell(Shape shape) {
  static const std::array cells = make_reference_cells();
  return cells.at(static_cast<std::size_t>(shape));
}

CellBasis::CellBasis(Shape shape, int nodes)
    : cell_(&reference_cell(shape)),
      nodes_(nodes),
      element_(fe::Family::discontinuous_lagrange, shape, order_with(shape, nodes),
               fe::Spacing::equispaced) {
  // The element has the same nodes, with x fastest.
  std::vector<int> places;
  for (const LatticePoint& node : lattice(shape, order())) {
    places.push_back(grid_index(node, order() + 1));
  }
  for (const int place : places) {
    const auto before = std::ranges::count_if(places, [&](int other) { return other < place; });
    dofs_.push_back(static_cast<int>(before));
  }
}

Stencil CellBasis::at(const Position& point) const {
  fe::Point reference = element_.cell().vertices[0];
  for (int axis = 0; axis < 3; ++axis) reference[axis] += (1 - reference[axis]) * point[axis];
  const DenseMatrix values = element_.tabulate({&reference, 1}).values;
  std::vector<double> weights;
  weights.reserve(dofs_.size());
  for (const int dof : dofs_) weights.push_back(values(0, dof));
  // The nodes that an incomplete cell lacks are those of its quadrilaterals and its inside.
  std::size_t missing = nodes_;
  for (const std::vector<int>& entity : cell_->entities) {
    if (missing == weights.size()) break;
    if (entity.size() == 4 || entity.size() == 8) {
      share_out(*cell_, entity, weights[missing++], weights);
    }
  }
  Stencil stencil;
  for (int node = 0; node < nodes_; ++node) {
    if (std::abs(weights[node]) > 1e-13) stencil.push_back({node, weights[node]});
  }
  return stencil;
}

}  // namespace kiln::meshing
