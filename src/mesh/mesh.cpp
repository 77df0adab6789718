#include "kiln/mesh.hpp"

#include <algorithm>
#include <numeric>

#include "mesh/element_map.hpp"
#include "mesh/part.hpp"
#include "mesh/periodic.hpp"
#include "mesh/state.hpp"
#include "mesh/tensor.hpp"
#include "mesh/text.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

template <class Group>
std::string list_groups(std::span<const Group> groups) {
  std::string list;
  for (const Group& group : groups) {
    if (!list.empty()) list += ", ";
    list += group.name.empty() ? std::to_string(group.number)
                               : fmt::format("'{}' ({})", group.name, group.number);
  }
  return list;
}

/// `kind` is what the groups hold.
template <class Group>
const Group& find_group(std::span<const Group> groups, std::string_view name_or_number,
                        std::string_view kind) {
  for (const Group& group : groups) {
    if (!group.name.empty() && group.name == name_or_number) return group;
  }
  for (const Group& group : groups) {
    if (std::to_string(group.number) == name_or_number) return group;
  }
  const auto similar = [&](const Group& group) {
    return !group.name.empty() && meshing::equal_but_for_case(group.name, name_or_number);
  };
  if (std::count_if(groups.begin(), groups.end(), similar) == 1) {
    return *std::find_if(groups.begin(), groups.end(), similar);
  }
  require(!groups.empty(), "unknown group '{}': the mesh has no groups of {}", name_or_number,
          kind);
  fail(ErrorKind::invalid_argument, "unknown group '{}': the mesh's groups of {} are {}",
       name_or_number, kind, list_groups(groups));
}

template <class Item>
void put_in_order(std::vector<Item>& items) {
  if (!std::is_sorted(items.begin(), items.end())) std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

}  // namespace

Mesh::Mesh(MeshData data) {
  meshing::check_arrays(data);
  // A generator's elements have tags, and `split_cells` has put their nodes in order.
  meshing::check_geometry(
      data,
      data.element_tags.empty()
          ? "elements count from 1 here, and list their nodes with x fastest, not round their "
            "edges: a square has (0, 0), (1, 0), (0, 1), (1, 1)"
          : "use smaller elements there (gmsh -clcurv 20), or optimise the mesh (gmsh "
            "-optimize_ho)");
  std::vector<Face> boundary = meshing::find_boundary(data);
  *this = Mesh(std::move(data), std::move(boundary));
}

Mesh::Mesh(MeshData data, std::vector<Face> boundary, std::shared_ptr<const meshing::Part> part) {
  put_in_order(boundary);
  for (FaceGroup& group : data.face_groups) put_in_order(group.faces);
  for (ElementGroup& group : data.element_groups) put_in_order(group.elements);
  state_ =
      std::make_shared<const State>(State{std::move(data), std::move(boundary), std::move(part)});
}

int Mesh::dimension() const noexcept { return state_->data.dimension; }

int Mesh::geometry_order() const noexcept { return state_->data.geometry_order; }

std::int32_t Mesh::element_count() const noexcept {
  return static_cast<std::int32_t>(element_nodes().size() / nodes_per_element());
}

std::int32_t Mesh::node_count() const noexcept {
  return static_cast<std::int32_t>(coordinates().size() / dimension());
}

int Mesh::nodes_per_element() const noexcept {
  return meshing::power(geometry_order() + 1, dimension());
}

std::span<const double> Mesh::coordinates() const noexcept { return state_->data.coordinates; }

const Plane& Mesh::plane() const noexcept { return state_->data.plane; }

std::span<const std::int32_t> Mesh::element_nodes() const noexcept {
  return state_->data.element_nodes;
}

std::int64_t Mesh::element_tag(std::int32_t element) const {
  meshing::check_element(*this, element);
  return meshing::element_tag(state_->data, element);
}

Position Mesh::position(std::int32_t element, const Position& reference) const {
  meshing::check_element(*this, element);
  const Position position = meshing::map_point(*this, element, reference).position;
  return dimension() == 2 ? plane().to_space(position) : position;
}

std::array<Position, 3> Mesh::tangents(std::int32_t element, const Position& reference) const {
  meshing::check_element(*this, element);
  std::array<Position, 3> tangents = meshing::map_point(*this, element, reference).tangents;
  if (dimension() == 2) {
    for (Position& tangent : tangents) tangent = Plane{{}, plane().axes}.to_space(tangent);
  }
  return tangents;
}

std::span<const Face> Mesh::boundary_faces() const noexcept { return state_->boundary; }

std::span<const FaceGroup> Mesh::face_groups() const noexcept { return state_->data.face_groups; }

const FaceGroup& Mesh::face_group(std::string_view name_or_number) const {
  const bool is_solid = dimension() == 3;
  const char* const kind = is_solid ? "faces" : "edges";
  const FaceGroup& group = find_group(face_groups(), name_or_number, kind);
  require(group.faces_off_mesh == 0,
          "the group '{0}' has {1} {2} that are off the mesh, where no condition can hold. Embed "
          "them before meshing ({3}{{...}} In {4}{{...}}, or BooleanFragments), add the body that "
          "they bound to a Physical {4}, or take them out of the group",
          name_or_number, group.faces_off_mesh, kind, is_solid ? "Surface" : "Curve",
          is_solid ? "Volume" : "Surface");
  return group;
}

std::span<const ElementGroup> Mesh::element_groups() const noexcept {
  return state_->data.element_groups;
}

const ElementGroup& Mesh::element_group(std::string_view name_or_number) const {
  return find_group(element_groups(), name_or_number, "elements");
}

std::span<const PeriodicPair> Mesh::periodic_pairs() const noexcept {
  return state_->data.periodic_pairs;
}

std::span<const std::string> Mesh::notes() const noexcept { return state_->data.notes; }

std::vector<std::int32_t> connected_components(const Mesh& mesh,
                                               std::span<const PeriodicFace> joined) {
  // Union-find over the nodes, with path halving.
  std::vector<std::int32_t> parent(mesh.node_count());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::int32_t node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  const std::span<const std::int32_t> nodes = mesh.element_nodes();
  const std::size_t stride = mesh.nodes_per_element();
  const int order = mesh.geometry_order();
  const int corners = 1 << mesh.dimension();
  for (std::size_t first = 0; first < nodes.size(); first += stride) {
    for (int corner = 1; corner < corners; ++corner) {
      const std::int32_t a = root(nodes[first]);
      const std::int32_t b = root(nodes[first + meshing::corner_node(corner, order)]);
      parent[std::max(a, b)] = std::min(a, b);
    }
  }

  std::vector<std::int32_t> part_of_root(parent.size(), -1);
  std::vector<std::int32_t> parts(mesh.element_count());
  std::int32_t count = 0;
  for (std::size_t element = 0; element < parts.size(); ++element) {
    std::int32_t& part = part_of_root[root(nodes[element * stride])];
    if (part < 0) part = count++;
    parts[element] = part;
  }
  if (mesh.part() != nullptr) meshing::connect_across_ranks(mesh, parts);
  if (!mesh.periodic_pairs().empty()) meshing::join_components(mesh, joined, parts);
  return parts;
}

}  // namespace kiln
