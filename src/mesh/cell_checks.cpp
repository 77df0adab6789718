#include "mesh/cell_checks.hpp"

#include <algorithm>
#include <cmath>

#include "mesh/plane.hpp"
#include "mesh/shapes.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

void check_block(const CellMesh& mesh, const CellBlock& block) {
  const ReferenceCell& cell = reference_cell(block.shape);
  require(block.shape != Shape::pyramid,
          "pyramids are not supported (the first is element {}); Gmsh makes them where tetrahedra "
          "meet quadrilaterals, so mesh those surfaces without Recombine",
          block.tags[0]);
  require(block.nodes_per_cell >= cell.corner_count() &&
              block.nodes.size() == block.tags.size() * block.nodes_per_cell,
          "{} node indices and {} tags do not make {} of {} nodes", block.nodes.size(),
          block.tags.size(), cell.plural, block.nodes_per_cell);
  for (std::size_t i = 0; i < block.nodes.size(); ++i) {
    const std::int32_t* const node = &block.nodes[i];
    const std::int64_t tag = block.tags[i / block.nodes_per_cell];
    require(*node >= 0 && *node < std::ssize(mesh.nodes),
            "element {} refers to node {}, but the mesh has {} nodes", tag, *node,
            mesh.nodes.size());
    for (const double x : mesh.nodes[*node]) {
      require(std::abs(x) <= 1e100, "element {} has a node with the coordinate {}", tag, x);
    }
    const auto place = static_cast<int>(i % block.nodes_per_cell);
    require(place >= cell.corner_count() || std::count(node - place, node, *node) == 0,
            "element {} is collapsed: two of its corners are the same node", tag);
  }
}

}  // namespace

int dimension_of(const CellMesh& mesh) {
  int dimension = 0;
  for (const CellBlock& block : mesh.blocks) {
    if (!block.tags.empty()) dimension = std::max(dimension, reference_cell(block.shape).dimension);
  }
  return dimension;
}

void check_cells(const CellMesh& mesh) {
  const int dimension = dimension_of(mesh);
  require(dimension >= 2,
          "the mesh has no surface or volume elements; once a physical group exists Gmsh saves "
          "only the elements in groups, so add a Physical Surface or Physical Volume");
  require(mesh.nodes.size() < 1U << 30U, "the mesh has {} nodes, and the limit is 2^30",
          mesh.nodes.size());
  for (const CellBlock& block : mesh.blocks) {
    const int lower = dimension - reference_cell(block.shape).dimension;
    if (!block.tags.empty() && (lower == 0 || (lower == 1 && !block.groups.empty()))) {
      check_block(mesh, block);
    }
  }
  for (const PeriodicNodes& side : mesh.periodic) {
    for (const auto& [copy, source] : side.sources) {
      require(copy >= 0 && source >= -1 && std::max(copy, source) < std::ssize(mesh.nodes),
              "node {} is a periodic copy of node {}, but the mesh has {} nodes", copy, source,
              mesh.nodes.size());
    }
  }
}

Plane plane_of(const CellMesh& mesh) {
  if (dimension_of(mesh) != 2) return {};
  std::vector<bool> is_used(mesh.nodes.size());
  std::vector<Position> points;
  for (const CellBlock& block : mesh.blocks) {
    if (block.tags.empty() || reference_cell(block.shape).dimension != 2) continue;
    for (const std::int32_t node : block.nodes) {
      if (!is_used[node]) points.push_back(mesh.nodes[node]);
      is_used[node] = true;
    }
  }
  return fit_plane(points);
}

}  // namespace kiln::meshing
