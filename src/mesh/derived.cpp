// Meshes made from other meshes.
#include <algorithm>

#include "kiln/numbering.hpp"
#include "mesh/entities.hpp"
#include "mesh/part.hpp"
#include "mesh/periodic.hpp"
#include "mesh/state.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"

namespace kiln {
namespace {

using meshing::grid_place;

/// The faces of the refined mesh that cover `faces`.
std::vector<Face> child_faces(std::span<const Face> faces, int dimension) {
  std::vector<Face> result;
  for (const auto [element, local] : faces) {
    for (int child = 0; child < 1 << dimension; ++child) {
      if (grid_place(child, 2)[local / 2] == local % 2) {
        result.push_back({(element << dimension) + child, local});
      }
    }
  }
  return result;
}

std::vector<PeriodicFace> child_faces(std::span<const PeriodicFace> faces, int dimension) {
  std::vector<PeriodicFace> result;
  for (const PeriodicFace& parent : faces) {
    const std::vector<Face> children = child_faces(std::span(&parent.face, 1), dimension);
    for (int i = 0; i < std::ssize(children); ++i) {
      const std::int64_t link = parent.link * std::ssize(children) + meshing::turned(parent, i, 2);
      result.push_back({children[i], parent.link < 0 ? -1 : link, parent.turn, parent.side});
    }
  }
  return result;
}

}  // namespace

Mesh Mesh::moved(const std::function<Position(const Position&)>& map) const {
  MeshData data = state_->data;
  for (auto node = data.coordinates.begin(); node != data.coordinates.end();
       node += data.dimension) {
    Position position{};
    std::copy_n(node, data.dimension, position.begin());
    position = data.plane.from_space(map(data.plane.to_space(position)));
    std::copy_n(position.begin(), data.dimension, node);
  }
  meshing::check_geometry(data, "the map must neither fold nor mirror the mesh");
  return {std::move(data), state_->boundary, state_->part};
}

Mesh Mesh::quadratic() const {
  if (geometry_order() >= 2) return *this;
  Numbering numbering = number_nodes(*this, 2);
  auto part = meshing::derived_part(*this, numbering, 1);
  MeshData data = state_->data;
  data.geometry_order = 2;
  data.coordinates = node_coordinates(*this, numbering, meshing::equispaced_points(2));
  data.element_nodes = std::move(numbering.element_nodes);
  return {std::move(data), state_->boundary, std::move(part)};
}

Mesh Mesh::refined() const {
  const int order = geometry_order();
  const int children = 1 << dimension();
  meshing::check_index_range(static_cast<double>(element_count()) * children, dimension(), order);

  // The children's nodes are those of the parent at twice its order.
  const Numbering fine = number_nodes(*this, 2 * order);
  std::vector<int> child_nodes;
  for (int child = 0; child < children; ++child) {
    for (int node = 0; node < nodes_per_element(); ++node) {
      child_nodes.push_back(order * meshing::grid_index(grid_place(child, 2), 2 * order + 1) +
                            meshing::grid_index(grid_place(node, order + 1), 2 * order + 1));
    }
  }

  MeshData data{dimension(), order,
                node_coordinates(*this, fine, meshing::equispaced_points(2 * order))};
  const std::size_t fine_stride = meshing::power(2 * order + 1, dimension());
  data.element_nodes.reserve(element_count() * child_nodes.size());
  for (std::int32_t element = 0; element < element_count(); ++element) {
    for (const int node : child_nodes) {
      data.element_nodes.push_back(fine.element_nodes[element * fine_stride + node]);
    }
    data.element_tags.insert(data.element_tags.end(), children, element_tag(element));
  }
  for (const FaceGroup& group : face_groups()) {
    data.face_groups.push_back(
        {group.number, group.name, child_faces(group.faces, dimension()), group.faces_off_mesh});
  }
  for (const PeriodicPair& pair : periodic_pairs()) {
    data.periodic_pairs.push_back({pair.names, child_faces(pair.faces, dimension())});
  }
  data.plane = plane();
  for (const ElementGroup& group : element_groups()) {
    data.element_groups.push_back({group.number, group.name});
    for (const std::int32_t element : group.elements) {
      for (int child = 0; child < children; ++child) {
        data.element_groups.back().elements.push_back(element * children + child);
      }
    }
  }
  return {std::move(data), child_faces(boundary_faces(), dimension()),
          meshing::derived_part(*this, fine, children)};
}

}  // namespace kiln
