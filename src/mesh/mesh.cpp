#include "kiln/mesh.hpp"

#include <algorithm>
#include <numeric>

#include "mesh/state.hpp"
#include "mesh/tensor.hpp"
#include "mesh/text.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

std::string list_groups(std::span<const FaceGroup> groups) {
  std::string list;
  for (const FaceGroup& group : groups) {
    if (!list.empty()) list += ", ";
    list += group.name.empty() ? std::to_string(group.number)
                               : fmt::format("'{}' ({})", group.name, group.number);
  }
  return list;
}

}  // namespace

Mesh::Mesh(MeshData data) {
  meshing::check_arrays(data);
  meshing::check_geometry(data);
  std::vector<Face> boundary = meshing::find_boundary(data);
  *this = Mesh(std::move(data), std::move(boundary));
}

Mesh::Mesh(MeshData data, std::vector<Face> boundary) {
  const auto put_in_order = [](std::vector<Face>& faces) {
    std::sort(faces.begin(), faces.end());
    faces.erase(std::unique(faces.begin(), faces.end()), faces.end());
  };
  put_in_order(boundary);
  for (FaceGroup& group : data.groups) put_in_order(group.faces);
  state_ = std::make_shared<const State>(State{std::move(data), std::move(boundary)});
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

std::span<const std::int32_t> Mesh::element_nodes() const noexcept {
  return state_->data.element_nodes;
}

std::int64_t Mesh::element_tag(std::int32_t element) const {
  require(element >= 0 && element < element_count(), "a mesh of {} elements has none at index {}",
          element_count(), element);
  return meshing::element_tag(state_->data, element);
}

Position Mesh::position(std::int32_t element, const Position& reference) const {
  require(element >= 0 && element < element_count(), "a mesh of {} elements has none at index {}",
          element_count(), element);
  std::array<std::array<double, 3>, 3> lagrange{};
  for (int axis = 0; axis < 3; ++axis) {
    const double r = reference[axis];
    if (axis >= dimension()) {
      lagrange[axis] = {1};
    } else if (geometry_order() == 1) {
      lagrange[axis] = {(1 - r) / 2, (1 + r) / 2};
    } else {
      lagrange[axis] = {r * (r - 1) / 2, 1 - r * r, r * (r + 1) / 2};
    }
  }
  Position result{};
  const int stride = nodes_per_element();
  for (int local = 0; local < stride; ++local) {
    const auto [i, j, k] = meshing::grid_place(local, geometry_order() + 1);
    const std::size_t node = element_nodes()[element * stride + local];
    for (int axis = 0; axis < dimension(); ++axis) {
      result[axis] += lagrange[0][i] * lagrange[1][j] * lagrange[2][k] *
                      coordinates()[node * dimension() + axis];
    }
  }
  return result;
}

std::span<const Face> Mesh::boundary_faces() const noexcept { return state_->boundary; }

std::span<const FaceGroup> Mesh::groups() const noexcept { return state_->data.groups; }

const FaceGroup& Mesh::group(std::string_view name_or_number) const {
  for (const FaceGroup& group : groups()) {
    if (!group.name.empty() && group.name == name_or_number) return group;
  }
  for (const FaceGroup& group : groups()) {
    if (std::to_string(group.number) == name_or_number) return group;
  }
  const auto similar = [&](const FaceGroup& group) {
    return !group.name.empty() && meshing::equal_but_for_case(group.name, name_or_number);
  };
  if (std::count_if(groups().begin(), groups().end(), similar) == 1) {
    return *std::find_if(groups().begin(), groups().end(), similar);
  }
  const char* kind = dimension() == 3 ? "faces" : "edges";
  require(!groups().empty(), "unknown group '{}': the mesh has no groups of {}", name_or_number,
          kind);
  fail(ErrorKind::invalid_argument, "unknown group '{}': the mesh's groups of {} are {}",
       name_or_number, kind, list_groups(groups()));
}

std::vector<std::int32_t> connected_parts(const Mesh& mesh) {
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
  return parts;
}

}  // namespace kiln
