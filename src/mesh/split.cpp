// Cells of any shape become quadrilaterals or hexahedra.
#include <algorithm>
#include <limits>
#include <optional>

#include "kiln/cells.hpp"
#include "mesh/arrange.hpp"
#include "mesh/cell_checks.hpp"
#include "mesh/centres.hpp"
#include "mesh/entities.hpp"
#include "mesh/pattern.hpp"
#include "mesh/periodic.hpp"
#include "mesh/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

template <class Group>
std::vector<Group> with_names(std::map<int, Group> groups, const CellMesh& mesh, int dimension) {
  for (const auto& [key, name] : mesh.group_names) {
    if (key.first == dimension) groups[key.second].name = name;
  }
  std::vector<Group> result;
  for (auto& [number, group] : groups) {
    group.number = number;
    result.push_back(std::move(group));
  }
  return result;
}

/// Until `add_nodes` numbers them, vertices have provisional numbers: the nodes of the cells, then
/// the shared centres, and then the centre of each cell.
class Splitter {
 public:
  explicit Splitter(const CellMesh& mesh) : mesh_(mesh), data_{.dimension = dimension_of(mesh)} {}

  MeshData run() && {
    choose_cells();
    add_nodes();
    orient_elements(data_);
    add_face_groups();
    data_.periodic_pairs = pair_faces(mesh_, centres_, node_of_vertex_, data_);
    data_.notes = mesh_.notes;
    return std::move(data_);
  }

 private:
  const Pattern& pattern_of(const CellBlock& block) {
    return patterns_
        .try_emplace({block.shape, block.nodes_per_cell}, block.shape, block.nodes_per_cell,
                     splits_)
        .first->second;
  }

  void choose_cells() {
    cells_ = sort_cells(mesh_, data_.dimension);
    splits_ = std::ranges::any_of(
        cells_, [](const Cell& cell) { return !reference_cell(cell.block->shape).is_tensor(); });
    data_.geometry_order = pattern_of(*cells_[0].block).order;
    std::map<int, ElementGroup> groups;
    std::vector<std::int64_t>& tags = data_.element_tags;
    std::size_t first = 0;
    for (const Cell& cell : cells_) {
      const Pattern& pattern = pattern_of(*cell.block);
      require(pattern.order == data_.geometry_order,
              "elements {} and {} have different orders; a mesh has one order throughout",
              cells_[0].tag(), cell.tag());
      if (!cell.repeats) {
        first = tags.size();
        tags.insert(tags.end(), pattern.children, cell.tag());
      }
      for (const int group : cell.block->groups) {
        for (std::size_t element = first; element < tags.size(); ++element) {
          groups[group].elements.push_back(static_cast<std::int32_t>(element));
        }
      }
    }
    check_index_range(static_cast<double>(tags.size()), data_.dimension, data_.geometry_order);
    data_.element_groups = with_names(std::move(groups), mesh_, data_.dimension);
    std::erase_if(cells_, [](const Cell& cell) { return cell.repeats; });
    if (splits_) centres_ = Centres(cells_);
  }

  /// The provisional number of a vertex of `pattern`, or -1 if the mesh lacks it.
  [[nodiscard]] std::int32_t shared_vertex(const Cell& cell, const Pattern& pattern,
                                           int vertex) const {
    const int entity = vertex - pattern.cell->corner_count();
    if (entity < 0) return cell.nodes()[vertex];
    const std::int32_t centre = centres_.find(cell.nodes(), pattern.cell->entities[entity]);
    return centre < 0 ? -1 : static_cast<std::int32_t>(mesh_.nodes.size()) + centre;
  }

  /// The provisional vertices of each element.
  std::vector<std::int32_t> connect() {
    const std::size_t shared = mesh_.nodes.size() + centres_.size();
    require(shared + cells_.size() < std::numeric_limits<std::int32_t>::max(),
            "the split mesh would have 2^31 vertices or more");
    node_of_vertex_.assign(shared + cells_.size(), -1);
    auto centre = static_cast<std::int32_t>(shared);
    std::vector<std::int32_t> vertices;
    vertices.reserve(data_.element_tags.size() << data_.dimension);
    std::vector<std::int32_t> known;
    for (const Cell& cell : cells_) {
      const Pattern& pattern = pattern_of(*cell.block);
      known.clear();
      const int shared_centres = splits_ ? static_cast<int>(pattern.cell->entities.size()) - 1 : 0;
      for (int vertex = 0; vertex < pattern.cell->corner_count() + shared_centres; ++vertex) {
        known.push_back(shared_vertex(cell, pattern, vertex));
      }
      known.push_back(centre++);
      for (const int vertex : pattern.vertices) vertices.push_back(known[vertex]);
    }
    return vertices;
  }

  /// A sum of differences, which is exact for a coordinate that all the nodes share.
  void place_node(std::size_t node, const Cell& cell, const Stencil& stencil) {
    const Position& origin = mesh_.nodes[cell.nodes()[stencil[0].node]];
    for (int axis = 0; axis < data_.dimension; ++axis) {
      double offset = 0;
      for (const auto [source, weight] : stencil) {
        offset += weight * (mesh_.nodes[cell.nodes()[source]][axis] - origin[axis]);
      }
      data_.coordinates[node * data_.dimension + axis] = origin[axis] + offset;
    }
  }

  void add_nodes() {
    const std::vector<std::int32_t> vertices = connect();
    const int order = data_.geometry_order;
    Numbering numbering = number_nodes(
        Topology(data_.dimension, 1, static_cast<std::int32_t>(node_of_vertex_.size()), vertices),
        order);
    data_.element_nodes = std::move(numbering.element_nodes);
    data_.coordinates.resize(static_cast<std::size_t>(numbering.node_count) * data_.dimension);

    std::vector<bool> placed(numbering.node_count);
    auto node = data_.element_nodes.begin();
    for (const Cell& cell : cells_) {
      for (const Stencil& stencil : pattern_of(*cell.block).nodes) {
        if (!placed[*node]) place_node(*node, cell, stencil);
        placed[*node++] = true;
      }
    }
    const std::size_t stride = power(order + 1, data_.dimension);
    for (std::size_t i = 0; i < vertices.size(); ++i) {
      const int corner = corner_node(static_cast<int>(i % (1U << data_.dimension)), order);
      node_of_vertex_[vertices[i]] = data_.element_nodes[(i >> data_.dimension) * stride + corner];
    }
  }

  /// The faces that cover `side`: none if it is off the mesh.
  std::vector<Face> faces_of(const Cell& side, const EntityMatch& match) {
    const int corners = reference_cell(side.block->shape).corner_count();
    if (std::any_of(side.nodes(), side.nodes() + corners,
                    [&](std::int32_t vertex) { return node_of_vertex_[vertex] < 0; })) {
      return {};
    }
    const auto expect = [&](bool found) {
      require(found, "element {}, of physical group {}, is not a side of any element", side.tag(),
              side.block->groups[0]);
    };
    expect(splits_ || side.block->shape != Shape::triangle);
    const Pattern& pattern = pattern_of(*side.block);
    std::vector<std::int32_t> nodes;
    for (const int vertex : pattern.vertices) {
      const std::int32_t provisional = shared_vertex(side, pattern, vertex);
      expect(provisional >= 0);
      nodes.push_back(node_of_vertex_[provisional]);
    }
    static constexpr std::array in_order{0, 1, 2, 3};
    const std::size_t each = nodes.size() / pattern.children;
    const int sides = 2 * data_.dimension;
    std::vector<Face> faces;
    for (std::size_t first = 0; first < nodes.size(); first += each) {
      const std::int64_t slot =
          match.find(entity_key(&nodes[first], std::span(in_order).first(each)));
      expect(slot >= 0);
      faces.push_back(
          {static_cast<std::int32_t>(slot / sides), static_cast<std::int32_t>(slot % sides)});
    }
    return faces;
  }

  void add_face_groups() {
    const Topology topology(data_);
    std::optional<EntityMatch> match;
    std::map<int, FaceGroup> groups;
    for (const CellBlock& block : mesh_.blocks) {
      if (reference_cell(block.shape).dimension != data_.dimension - 1) continue;
      if (block.groups.empty()) continue;
      if (!match) match.emplace(topology, reference_faces(topology));
      const CellBlock sides =
          block.shape == Shape::triangle ? centres_.with_matching_diagonals(block) : block;
      for (std::int32_t index = 0; index < std::ssize(block.tags); ++index) {
        const std::vector<Face> faces = faces_of({&sides, index}, *match);
        for (const int number : block.groups) {
          FaceGroup& group = groups[number];
          group.faces.insert(group.faces.end(), faces.begin(), faces.end());
          group.faces_off_mesh += faces.empty() ? 1 : 0;
        }
      }
    }
    data_.face_groups = with_names(std::move(groups), mesh_, data_.dimension - 1);
  }

  const CellMesh& mesh_;
  MeshData data_;
  bool splits_ = false;
  std::map<std::pair<Shape, int>, Pattern> patterns_;
  std::vector<Cell> cells_;
  Centres centres_;
  std::vector<std::int32_t> node_of_vertex_;
};

}  // namespace
}  // namespace kiln::meshing

kiln::Mesh kiln::split_cells(const CellMesh& cells) {
  meshing::check_cells(cells);
  const Plane plane = meshing::plane_of(cells);
  std::optional<CellMesh> flattened;
  if (plane != Plane{}) {
    flattened = cells;
    for (Position& node : flattened->nodes) node = plane.from_space(node);
  }
  MeshData data = meshing::Splitter(flattened ? *flattened : cells).run();
  data.plane = plane;
  return Mesh(std::move(data));
}
