// Meshes of a program's own arrays.
#include "kiln/cells.hpp"
#include "mesh/node_order.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using namespace meshing;

void check_sizes(const MeshData& data) {
  require(data.dimension == 2 || data.dimension == 3, "a mesh has 2 or 3 dimensions, not {}",
          data.dimension);
  require(data.geometry_order >= 1 && data.geometry_order <= Mesh::max_geometry_order,
          "a mesh's geometry has order 1 to {}, not {}", Mesh::max_geometry_order,
          data.geometry_order);
  require(data.coordinates.size() % data.dimension == 0,
          "{} coordinates are not a whole number of nodes in {} dimensions",
          data.coordinates.size(), data.dimension);
  require(data.coordinates.size() / data.dimension < INT32_MAX,
          "a mesh has fewer than 2147483647 nodes");
  const auto [x, y, z] = data.offset;
  require(x == 0 && y == 0 && (data.dimension == 2 ? std::isfinite(z) : z == 0),
          "a mesh's offset is the finite z of a flat one, and else 0; not ({}, {}, {})", x, y, z);
}

void check_groups(const Arrays& mesh) {
  const std::int32_t elements = mesh.topology->own_count();
  for (const ElementGroup& group : mesh.element_groups) {
    for (const std::int32_t element : group.elements) {
      require(element >= 0 && element < elements,
              "group {} holds the element at index {}, which does not exist", group.number,
              element);
    }
  }
  for (const FaceGroup& group : mesh.groups[mesh.dimension() - 1]) {
    for (const auto [element, local] : group.faces) {
      require(element >= 0 && element < elements && local >= 0 && local < 2 * mesh.dimension(),
              "group {} holds face {} of the element at index {}, which does not exist",
              group.number, local, element);
    }
  }
  for (const PeriodicPair& pair : mesh.periodic_pairs) {
    for (const PeriodicFace& tied : pair.faces) check_periodic_face(mesh, tied);
  }
}

Arrays elements_of(const MeshData& data) {
  const Shape shape = data.dimension == 2 ? Shape::quadrilateral : Shape::hexahedron;
  const CellMap& kind = cell_map(shape, data.geometry_order);
  const std::size_t stride = kind.element.dof_count();
  const std::size_t elements = data.element_nodes.size() / stride;
  require(data.element_nodes.size() % stride == 0,
          "{} node indices are not a whole number of elements with {} nodes",
          data.element_nodes.size(), stride);
  check_size(static_cast<double>(elements), static_cast<double>(data.element_nodes.size()));
  require(data.element_tags.empty() || data.element_tags.size() == elements,
          "the mesh has {} elements but {} element tags", elements, data.element_tags.size());

  Arrays mesh{std::make_shared<Topology::State>(
                  Skeleton{data.dimension, {{shape, 0, static_cast<std::int32_t>(elements)}}}),
              data.dimension, data.geometry_order, data.offset};
  Skeleton& skeleton = *mesh.topology;
  mesh.coordinates.assign(data.coordinates.begin(), data.coordinates.end());
  mesh.tags.assign(data.element_tags.begin(), data.element_tags.end());
  mesh.nodes = node_rows(skeleton.blocks, mesh.order);
  std::ranges::copy(data.element_nodes, mesh.nodes.all().begin());
  skeleton.vertices = entity_rows<std::int32_t>(skeleton.blocks, 0);
  const std::int64_t nodes = std::ssize(data.coordinates) / data.dimension;
  each_element(skeleton.blocks, [&](std::int32_t element, const auto&) {
    for (const std::int32_t node : mesh.nodes[element]) {
      require(node >= 0 && node < nodes, "element {} refers to node {}, but the mesh has {} nodes",
              mesh.tag(element), node, nodes);
    }
    std::ranges::transform(kind.corners, skeleton.vertices[element].begin(),
                           [&](int corner) { return mesh.nodes[element][corner]; });
    check_corners(skeleton.vertices[element], mesh.tag(element));
  });
  Renumbering vertices(nodes);
  for (std::int32_t& vertex : skeleton.vertices.all()) vertex = vertices(vertex);
  skeleton.vertex_count = static_cast<std::int32_t>(vertices.originals.size());
  return mesh;
}

Arrays arrays_of(MeshData data) {
  check_sizes(data);
  Arrays mesh = elements_of(data);
  mesh.groups[data.dimension - 1] = std::move(data.face_groups);
  mesh.element_groups = std::move(data.element_groups);
  mesh.periodic_pairs = std::move(data.periodic_pairs);
  mesh.notes = std::move(data.notes);
  check_geometry(mesh, data.element_tags.empty()
                           ? "elements count from 1 here, and list their nodes with x fastest, not "
                             "round their edges: a square has (0, 0), (1, 0), (0, 1), (1, 1)"
                           : generator_advice);
  mesh.topology->boundary = find_boundary(mesh);
  check_groups(mesh);
  return mesh;
}

/// Adds a block for each group among the cells, whose tags follow `last_tag`.
void add_blocks(const CellArray& cells, std::int64_t& last_tag, std::vector<CellBlock>& blocks) {
  const auto corners = static_cast<int>(fe::reference_cell(cells.shape).vertices.size());
  const int each = cells.nodes_per_cell == 0 ? corners : cells.nodes_per_cell;
  require(each >= corners && each <= most_nodes && cells.nodes.size() % each == 0,
          "{} node indices do not make {} of {} nodes", cells.nodes.size(), plural_of(cells.shape),
          each);
  const std::size_t count = cells.nodes.size() / each;
  require(cells.groups.empty() || cells.groups.size() == count,
          "there are {} {}, but groups for {}", count, plural_of(cells.shape), cells.groups.size());
  const std::vector<int> places = places_in_vtk(cells.shape, each);
  std::map<int, CellBlock> by_group;
  for (std::size_t cell = 0; cell < count; ++cell) {
    CellBlock& block = by_group[cells.groups.empty() ? 0 : cells.groups[cell]];
    for (const int place : places) block.nodes.push_back(cells.nodes[cell * each + place]);
    block.tags.push_back(++last_tag);
  }
  for (auto& [group, block] : by_group) {
    blocks.push_back({cells.shape, each, std::move(block.nodes), std::move(block.tags),
                      std::vector(group == 0 ? 0 : 1, group)});
  }
}

}  // namespace

Mesh::Mesh(MeshData data) : Mesh(finish(arrays_of(std::move(data)))) {}

Mesh mesh_from_arrays(std::span<const double> points, int components,
                      const std::vector<CellArray>& cells, const std::vector<GroupName>& names) {
  require(components >= 1 && components <= 3, "a point has 1 to 3 coordinates, not {}", components);
  require(points.size() % components == 0,
          "{} coordinates are not a whole number of points with {}", points.size(), components);
  CellMesh mesh{std::vector<Position>(points.size() / components)};
  for (std::size_t i = 0; i < mesh.nodes.size(); ++i) {
    std::copy_n(&points[i * components], components, mesh.nodes[i].begin());
  }
  std::int64_t last_tag = 0;
  for (const CellArray& array : cells) add_blocks(array, last_tag, mesh.blocks);
  for (const auto& [dimension, number, name] : names) mesh.group_names[{dimension, number}] = name;
  return Mesh(mesh);
}

}  // namespace kiln
