#include <algorithm>
#include <cmath>
#include <limits>

#include "mesh/arrange.hpp"
#include "mesh/entities.hpp"
#include "mesh/gmsh/file.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

// The place in tensor order of each of Gmsh's nodes. Elements with fewer nodes use the first ones.
constexpr std::array linear_places{0, 1, 3, 2, 4, 5, 7, 6};
constexpr std::array quadrilateral_places{0, 2, 8, 6, 1, 5, 7, 3, 4};
constexpr std::array hexahedron_places{0,  2,  8,  6,  18, 20, 26, 24, 1,  3,  9,  5,  11, 7,
                                       17, 15, 19, 21, 23, 25, 4,  10, 12, 14, 16, 22, 13};

bool is_tensor(const ElementType& type) { return type.corners == 1 << type.dimension; }

int order_of(const ElementType& type) { return type.nodes == type.corners ? 1 : 2; }

/// Finds nodes by their tags, which may have gaps and come in any order.
class NodeIndex {
 public:
  explicit NodeIndex(const GmshFile& file) {
    require(file.node_tags.size() < std::numeric_limits<std::int32_t>::max() / 2,
            "the file has {} nodes, and the limit is 2^30", file.node_tags.size());
    for (const std::int64_t tag : file.node_tags) sorted_.emplace_back(tag, sorted_.size());
    std::stable_sort(sorted_.begin(), sorted_.end());
    const auto repeats = [&](const Entry& a, const Entry& b) {
      require(a.first != b.first || file.node_positions[a.second] == file.node_positions[b.second],
              "node {} is defined twice, at different places", a.first);
      return a.first == b.first;
    };
    sorted_.erase(std::unique(sorted_.begin(), sorted_.end(), repeats), sorted_.end());
  }

  /// The index in the file of the `node`th node of the `element`th element of `list`.
  [[nodiscard]] std::int32_t find(const ElementList& list, std::size_t element, int node) const {
    const std::int64_t tag = list.node_tags[element * list.type.nodes + node];
    if (tag >= 1 && tag <= std::ssize(sorted_) && sorted_[tag - 1].first == tag) {
      return sorted_[tag - 1].second;
    }
    const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), Entry{tag, 0});
    require(found != sorted_.end() && found->first == tag,
            "element {} refers to node {}, which is missing from the file", list.tags[element],
            tag);
    return found->second;
  }

 private:
  using Entry = std::pair<std::int64_t, std::int32_t>;
  std::vector<Entry> sorted_;
};

/// The lists of the highest dimension, which must all be of kinds that a `Mesh` holds.
std::vector<const ElementList*> find_cells(const GmshFile& file) {
  std::vector<const ElementList*> cells;
  for (const auto& [number, list] : file.elements) {
    if (list.tags.empty()) continue;
    if (!cells.empty() && cells[0]->type.dimension < list.type.dimension) cells.clear();
    if (cells.empty() || cells[0]->type.dimension == list.type.dimension) cells.push_back(&list);
  }
  require(!cells.empty() && cells[0]->type.dimension >= 2,
          "the file has no surface or volume elements; once a physical group exists Gmsh saves "
          "only the elements in groups, so add a Physical Surface or Physical Volume");
  for (const ElementList* list : cells) {
    require(is_tensor(list->type),
            "{} are not supported (the file has {}, the first being element {}); Gmsh makes only "
            "{} with Mesh.SubdivisionAlgorithm = {}",
            list->type.plural, list->tags.size(), list->tags[0],
            list->type.dimension == 2 ? "quadrilaterals" : "hexahedra", list->type.dimension - 1);
    require(order_of(list->type) == order_of(cells[0]->type),
            "elements {} and {} have different orders; a mesh is straight or curved throughout",
            cells[0]->tags[0], list->tags[0]);
  }
  return cells;
}

/// Appends a node at the centre of a face or of the whole of a quadratic element that has nodes on
/// its edges alone, where the serendipity interpolant puts it.
std::int32_t add_centre(MeshData& data, const std::int32_t* nodes, int place) {
  const std::array<int, 3> centre = grid_place(place, 3);
  const int rank = static_cast<int>(std::count(centre.begin(), centre.end(), 1));
  Position sum{};
  for (int other = 0; other < power(3, data.dimension); ++other) {
    const std::array<int, 3> at = grid_place(other, 3);
    const auto middles = std::count(at.begin(), at.end(), 1);
    const bool inside = std::equal(at.begin(), at.end(), centre.begin(),
                                   [](int a, int c) { return c == 1 || a == c; });
    if (!inside || middles > 1) continue;
    const double weight = (middles == 0 ? 1.0 - rank : 2.0) / (1 << rank);
    const std::size_t first = static_cast<std::size_t>(nodes[other]) * data.dimension;
    for (int axis = 0; axis < data.dimension; ++axis) {
      sum[axis] += weight * data.coordinates[first + axis];
    }
  }
  data.coordinates.insert(data.coordinates.end(), sum.begin(), sum.begin() + data.dimension);
  return static_cast<std::int32_t>(data.coordinates.size() / data.dimension - 1);
}

void add_cells(MeshData& data, const ElementList& list, const NodeIndex& index) {
  std::span<const int> places = linear_places;
  if (data.geometry_order == 2) places = hexahedron_places;
  if (data.geometry_order == 2 && data.dimension == 2) places = quadrilateral_places;
  const int stride = power(data.geometry_order + 1, data.dimension);
  data.element_tags.insert(data.element_tags.end(), list.tags.begin(), list.tags.end());
  check_index_range(static_cast<double>(data.element_tags.size()), data.dimension,
                    data.geometry_order);
  std::array<std::int32_t, hexahedron_places.size()> nodes{};
  for (std::size_t element = 0; element < list.tags.size(); ++element) {
    for (int node = 0; node < stride; ++node) {
      nodes[places[node]] = node < list.type.nodes ? index.find(list, element, node)
                                                   : add_centre(data, nodes.data(), places[node]);
    }
    data.element_nodes.insert(data.element_nodes.end(), nodes.begin(), nodes.begin() + stride);
  }
}

void check_planar(const GmshFile& file, const MeshData& data) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Position low{infinity, infinity, infinity};
  Position high{-infinity, -infinity, -infinity};
  for (const std::size_t node : data.element_nodes) {
    for (int axis = 0; axis < 3 && node < file.node_positions.size(); ++axis) {
      low[axis] = std::min(low[axis], file.node_positions[node][axis]);
      high[axis] = std::max(high[axis], file.node_positions[node][axis]);
    }
  }
  require(high[2] - low[2] <= 1e-9 * std::max(high[0] - low[0], high[1] - low[1]),
          "the mesh is a surface in three dimensions (z runs from {:g} to {:g}), which is not "
          "supported: quadrilaterals must lie in a plane of constant z. For a solid, mesh with "
          "gmsh -3 and define a Physical Volume",
          low[2], high[2]);
}

/// `renumbered` gives, for each node of the file, its index in `data` or -1.
std::vector<FaceGroup> find_groups(const GmshFile& file, const MeshData& data,
                                   const NodeIndex& index,
                                   const std::vector<std::int32_t>& renumbered) {
  std::map<int, FaceGroup> groups;
  for (const auto& [key, name] : file.names) {
    if (key.first == data.dimension - 1) groups[key.second].name = name;
  }
  const Topology topology(data);
  const EntityMatch match(topology, reference_faces(topology));
  const int sides = 2 * data.dimension;
  for (const auto& [number, list] : file.elements) {
    if (list.type.dimension != data.dimension - 1) continue;
    for (std::size_t element = 0; element < list.tags.size(); ++element) {
      const std::vector<int>& membership = file.memberships[list.memberships[element]];
      std::array<std::int32_t, 4> vertices{};
      for (int corner = 0; corner < list.type.corners; ++corner) {
        vertices[corner] = renumbered[index.find(list, element, corner)];
      }
      // A face may belong to a part of the model whose elements were not saved.
      const bool elsewhere = std::count(vertices.begin(), vertices.end(), -1) > 0;
      if (membership.empty() || elsewhere) continue;
      const auto corners = std::span(linear_places).first(list.type.corners);
      const std::int64_t slot =
          is_tensor(list.type) ? match.find(entity_key(vertices.data(), corners)) : -1;
      require(slot >= 0, "element {}, of physical group {}, is not a side of any of the {}",
              list.tags[element], membership[0],
              data.dimension == 2 ? "quadrilaterals" : "hexahedra");
      for (const int group : membership) {
        groups[group].faces.push_back(
            {static_cast<std::int32_t>(slot / sides), static_cast<std::int32_t>(slot % sides)});
      }
    }
  }
  std::vector<FaceGroup> result;
  for (auto& [number, group] : groups) {
    group.number = number;
    result.push_back(std::move(group));
  }
  return result;
}

}  // namespace

MeshData convert_gmsh(const GmshFile& file) {
  const std::vector<const ElementList*> cells = find_cells(file);
  const NodeIndex index(file);
  MeshData data{.dimension = cells[0]->type.dimension, .geometry_order = order_of(cells[0]->type)};
  for (const Position& position : file.node_positions) {
    data.coordinates.insert(data.coordinates.end(), position.begin(),
                            position.begin() + data.dimension);
  }
  for (const ElementList* list : cells) add_cells(data, *list, index);
  if (data.dimension == 2) check_planar(file, data);
  orient_elements(data);
  sort_elements(data);
  const std::vector<std::int32_t> renumbered = renumber_nodes(data);
  // A fault in the elements is reported before the mismatch with a group that it causes.
  check_arrays(data);
  data.groups = find_groups(file, data, index, renumbered);
  return data;
}

}  // namespace kiln::meshing
