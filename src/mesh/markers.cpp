// The cells of lower dimensions, which put vertices, edges and faces in groups.
#include "mesh/arrange.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// Where two triangles cut a quadrilateral along one diagonal and the elements cut it along the
/// other, as Gmsh's transfinite tetrahedra may, they stand for the elements' two faces.
void turn_diagonals(const Skeleton& mesh, std::span<const Cell> cells,
                    std::span<const EntityKey> keys, std::vector<Face>& found) {
  std::map<std::array<std::int32_t, 3>, std::pair<std::size_t, std::int32_t>> strays;
  std::vector<std::size_t> triangles;
  std::vector<EntityKey> turned;
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto [a, b, c, d] = keys[i];
    if (found[i].element >= 0 || a < 0 || d != no_vertex) continue;
    for (const auto [low, high, apex] : {std::array{a, b, c}, {a, c, b}, {b, c, a}}) {
      const auto [stray, is_new] = strays.try_emplace({cells[i].block, low, high}, i, apex);
      if (is_new) continue;
      const auto [other, other_apex] = stray->second;
      triangles.insert(triangles.end(), {i, other});
      for (const std::int32_t end : {low, high}) {
        turned.push_back(sorted_key({apex, other_apex, end, no_vertex}));
      }
    }
  }
  const std::vector<Face> faces = find_entities(mesh, 2, turned);
  for (std::size_t i = 0; i < faces.size(); i += 2) {
    if (faces[i].element < 0 || faces[i + 1].element < 0) continue;
    found[triangles[i]] = faces[i];
    found[triangles[i + 1]] = faces[i + 1];
  }
}

}  // namespace

std::vector<FaceGroup> find_groups(const CellMesh& cells, const Skeleton& mesh,
                                   std::span<const std::int32_t> vertices, int dimension) {
  std::vector<Cell> markers;
  std::vector<EntityKey> keys;
  for (std::int32_t b = 0; b < std::ssize(cells.blocks); ++b) {
    const CellBlock& block = cells.blocks[b];
    const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
    if (cell.dimension != dimension || block.groups.empty()) continue;
    for (std::int32_t index = 0; index < std::ssize(block.tags); ++index) {
      EntityKey key{no_vertex, no_vertex, no_vertex, no_vertex};
      for (std::size_t i = 0; i < cell.vertices.size(); ++i)
        key[i] = vertices[nodes_of(block, index)[i]];
      markers.push_back({b, index});
      keys.push_back(sorted_key(key));
    }
  }
  std::vector<Face> found = find_entities(mesh, dimension, keys);
  if (dimension == 2) turn_diagonals(mesh, markers, keys, found);
  std::map<int, FaceGroup> groups;
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const CellBlock& block = cells.blocks[markers[i].block];
    require(found[i].element >= 0 || keys[i][0] < 0 || dimension < mesh.dimension - 1,
            "element {}, of physical group {}, is not a side of any element",
            block.tags[markers[i].index], block.groups[0]);
    for (const int number : block.groups) {
      FaceGroup& group = groups[number];
      if (found[i].element >= 0) group.faces.push_back(found[i]);
      if (found[i].element < 0) ++group.faces_off_mesh;
    }
  }
  for (auto& entry : groups) sort_distinct(entry.second.faces);
  return with_names(std::move(groups), cells, dimension);
}

}  // namespace kiln::meshing
