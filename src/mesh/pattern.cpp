#include "mesh/pattern.hpp"

#include <algorithm>

#include "mesh/tensor.hpp"

namespace kiln::meshing {
namespace {

std::vector<int> whole_cell(const ReferenceCell& cell) {
  std::vector<int> vertices(cell.corners.size());
  for (int corner = 0; corner < cell.corner_count(); ++corner) {
    vertices[grid_index(cell.corners[corner], 2)] = corner;
  }
  return vertices;
}

/// The axes of the child at `corner` run along the edges that meet there. The vertex that lies out
/// along some of them is the centre of the least entity that holds those edges.
void add_child(const ReferenceCell& cell, int corner, std::vector<int>& vertices) {
  std::vector<int> neighbours;
  for (const std::vector<int>& edge : cell.entities) {
    if (edge.size() == 2 && (edge[0] == corner || edge[1] == corner)) {
      neighbours.push_back(edge[0] + edge[1] - corner);
    }
  }
  vertices.push_back(corner);
  for (int vertex = 1; vertex < 1 << cell.dimension; ++vertex) {
    const auto holder = std::ranges::find_if(cell.entities, [&](const std::vector<int>& entity) {
      bool holds = std::ranges::count(entity, corner) > 0;
      for (int axis = 0; axis < cell.dimension; ++axis) {
        holds &=
            grid_place(vertex, 2)[axis] == 0 || std::ranges::count(entity, neighbours[axis]) > 0;
      }
      return holds;
    });
    vertices.push_back(cell.corner_count() + static_cast<int>(holder - cell.entities.begin()));
  }
}

/// Where in the reference cell the node at `place` of the child with `vertices` lies.
Position reference_point(const ReferenceCell& cell, const int* vertices,
                         const std::array<int, 3>& place, int order) {
  Position point{};
  for (int index = 0; index < 1 << cell.dimension; ++index) {
    double weight = 1;
    for (int axis = 0; axis < cell.dimension; ++axis) {
      const int steps = grid_place(index, 2)[axis] == 1 ? place[axis] : order - place[axis];
      weight *= static_cast<double>(steps) / order;
    }
    const int entity = vertices[index] - cell.corner_count();
    const std::span<const int> corners =
        entity < 0 ? std::span(&vertices[index], 1) : std::span(cell.entities[entity]);
    for (const int corner : corners) {
      for (int axis = 0; axis < 3; ++axis) {
        point[axis] += weight * cell.corners[corner][axis] / static_cast<double>(corners.size());
      }
    }
  }
  return point;
}

}  // namespace

Pattern::Pattern(Shape shape, int nodes_per_cell, bool split) : cell(&reference_cell(shape)) {
  const CellBasis basis(shape, nodes_per_cell);
  order = basis.order();
  if (split) {
    children = cell->corner_count();
    for (int corner = 0; corner < children; ++corner) add_child(*cell, corner, vertices);
  } else {
    vertices = whole_cell(*cell);
  }
  for (int child = 0; child < children; ++child) {
    for (int node = 0; node < power(order + 1, cell->dimension); ++node) {
      nodes.push_back(basis.at(reference_point(*cell, &vertices[child << cell->dimension],
                                               grid_place(node, order + 1), order)));
    }
  }
}

}  // namespace kiln::meshing
