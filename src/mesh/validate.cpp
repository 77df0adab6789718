#include "mesh/validate.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "mesh/entities.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/plane.hpp"
#include "mesh/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

void check_element_nodes(const MeshData& data) {
  const Topology topology(data);
  const std::size_t stride = topology.nodes_per_element();
  const std::int32_t elements = topology.element_count();
  for (std::int32_t element = 0; element < elements; ++element) {
    const auto nodes = topology.element_nodes.subspan(element * stride, stride);
    for (const std::int32_t node : nodes) {
      require(node >= 0 && node < topology.node_count,
              "element {} refers to node {}, but the mesh has {} nodes", element_tag(data, element),
              node, topology.node_count);
    }
    std::array<std::int32_t, 8> vertices{};
    for (int corner = 0; corner < 1 << data.dimension; ++corner) {
      vertices[corner] = nodes[corner_node(corner, data.geometry_order)];
      require(std::count(vertices.begin(), vertices.begin() + corner, vertices[corner]) == 0,
              "element {} is collapsed: two of its corners are the same node",
              element_tag(data, element));
    }
  }
}

/// Which way the vertices of a face, from the least towards its lesser neighbour, run when seen
/// from outside its element. Two elements on opposite sides of a face see opposite ways.
bool winding(const Topology& topology, const Entity& entity, Face face) {
  const std::int32_t* nodes =
      &topology
           .element_nodes[static_cast<std::size_t>(face.element) * topology.nodes_per_element()];
  const EntityKey key = entity_key(nodes, entity.corners);
  std::size_t least = 0;
  while (nodes[entity.corners[least]] != key[0]) ++least;
  const bool transposed = nodes[entity.corners[least ^ 1U]] != key[1];
  const std::size_t reflections = least % 2 + least / 2 + (transposed ? 1 : 0);
  return (reflections + face.local / 2 + face.local % 2) % 2 == 0;
}

}  // namespace

std::int64_t element_tag(const MeshData& data, std::int32_t element) {
  return data.element_tags.empty() ? element + 1 : data.element_tags[element];
}

void check_arrays(const MeshData& data) {
  require(data.dimension == 2 || data.dimension == 3, "a mesh has 2 or 3 dimensions, not {}",
          data.dimension);
  require(data.geometry_order >= 1 && data.geometry_order <= Mesh::max_geometry_order,
          "a mesh's geometry has order 1 to {}, not {}", Mesh::max_geometry_order,
          data.geometry_order);
  require(data.coordinates.size() % data.dimension == 0,
          "{} coordinates are not a whole number of nodes in {} dimensions",
          data.coordinates.size(), data.dimension);
  require(data.coordinates.size() / data.dimension < std::numeric_limits<std::int32_t>::max(),
          "a mesh has fewer than 2147483647 nodes");
  const std::size_t stride = power(data.geometry_order + 1, data.dimension);
  const std::size_t elements = data.element_nodes.size() / stride;
  require(data.element_nodes.size() % stride == 0,
          "{} node indices are not a whole number of elements with {} nodes",
          data.element_nodes.size(), stride);
  check_index_range(static_cast<double>(elements), data.dimension, data.geometry_order);
  require(data.element_tags.empty() || data.element_tags.size() == elements,
          "the mesh has {} elements but {} element tags", elements, data.element_tags.size());
  check_element_nodes(data);
  for (const ElementGroup& group : data.element_groups) {
    for (const std::int32_t element : group.elements) {
      require(element >= 0 && static_cast<std::size_t>(element) < elements,
              "group {} holds the element at index {}, which does not exist", group.number,
              element);
    }
  }
  for (const FaceGroup& group : data.face_groups) {
    for (const auto [element, local] : group.faces) {
      require(element >= 0 && static_cast<std::size_t>(element) < elements && local >= 0 &&
                  local < 2 * data.dimension,
              "group {} holds face {} of the element at index {}, which does not exist",
              group.number, local, element);
    }
  }
  for (const PeriodicPair& pair : data.periodic_pairs) {
    for (const PeriodicFace& tied : pair.faces) {
      check_periodic_face(tied, static_cast<std::int64_t>(elements), data.dimension);
    }
  }
  const auto& [a, b] = data.plane.axes;
  require(data.dimension == 2 || data.plane == Plane{}, "a mesh of three dimensions has no plane");
  require(length({dot(a, a) - 1, dot(b, b) - 1, dot(a, b)}) < 1e-12 &&
              std::isfinite(length(data.plane.origin)),
          "a mesh's plane needs a finite origin and orthonormal axes");
}

void check_geometry(const MeshData& data, std::string_view advice) {
  for (std::size_t i = 0; i < data.coordinates.size(); ++i) {
    require(std::isfinite(data.coordinates[i]), "the node at index {} has the coordinate {}",
            i / data.dimension, data.coordinates[i]);
  }
  const std::int32_t elements = Topology(data).element_count();
  for (std::int32_t element = 0; element < elements; ++element) {
    if (const std::optional<Position> place = find_tangle(data, element)) {
      fail(ErrorKind::invalid_argument,
           "element {} is tangled: its Jacobian determinant is not positive near {}; {}",
           element_tag(data, element),
           describe(data.plane.to_space(*place), data.dimension, data.plane), advice);
    }
  }
}

std::vector<Face> find_boundary(const MeshData& data) {
  const Topology topology(data);
  const EntityMatch match(topology, reference_faces(topology));
  const std::uint32_t sides = match.entities().size();
  const auto face_of = [&](std::uint32_t slot) {
    return Face{static_cast<std::int32_t>(slot / sides), static_cast<std::int32_t>(slot % sides)};
  };
  std::vector<Face> boundary;
  for (std::uint32_t slot = 0; slot < match.slot_count(); ++slot) {
    const Face face = face_of(slot);
    if (match.holders(slot) == 1) boundary.push_back(face);
    if (match.first(slot) == slot) continue;
    const Face other = face_of(match.first(slot));
    require(match.holders(slot) == 2, "elements {} and {} share a face with a third element",
            element_tag(data, other.element), element_tag(data, face.element));
    require(winding(topology, match.entities()[face.local], face) !=
                winding(topology, match.entities()[other.local], other),
            "the mesh is tangled: elements {} and {} overlap, as both lie on the same side of the "
            "face that they share",
            element_tag(data, other.element), element_tag(data, face.element));
  }
  return boundary;
}

void check_periodic_face(const PeriodicFace& tied, std::int64_t elements, int dimension) {
  const auto [element, local] = tied.face;
  require(element >= 0 && element < elements && local >= 0 && local < 2 * dimension,
          "face {} of the element at index {} is periodic, but does not exist", local, element);
  require(tied.turn >= 0 && tied.turn < (dimension == 3 ? 8 : 2) && tied.link < INT64_C(1) << 40 &&
              (tied.side == 0 || tied.side == 1),
          "a periodic face cannot have the link {}, the turn {} and the side {}", tied.link,
          tied.turn, tied.side);
}

void check_element(const Mesh& mesh, std::int32_t element) {
  require(element >= 0 && element < mesh.element_count(),
          "a mesh of {} elements has none at index {}", mesh.element_count(), element);
}

void check_order(int order) {
  constexpr int greatest = 255;
  require(order >= 1 && order <= greatest, "the order must be from 1 to {}, not {}", greatest,
          order);
}

void check_numbering(const Mesh& mesh, const Numbering& numbering) {
  check_order(numbering.order);
  const std::size_t stride = power(numbering.order + 1, mesh.dimension());
  require(numbering.element_nodes.size() == mesh.element_count() * stride,
          "the numbering was made for another mesh");
  require(numbering.node_count >= 0, "a numbering cannot have {} nodes", numbering.node_count);
}

void check_numbering(const Mesh& mesh, const Numbering& numbering, std::span<const double> points) {
  check_numbering(mesh, numbering);
  require(std::ssize(points) == numbering.order + 1, "order {} needs {} points, but {} were given",
          numbering.order, numbering.order + 1, points.size());
}

void check_nodes(const Numbering& numbering, std::span<const std::int32_t> nodes) {
  const auto stray = std::ranges::find_if(
      nodes, [&](std::int32_t node) { return node < 0 || node >= numbering.node_count; });
  if (stray == nodes.end()) return;
  fail(ErrorKind::invalid_argument, "the numbering refers to node {}, but has {} nodes", *stray,
       numbering.node_count);
}

}  // namespace kiln::meshing
