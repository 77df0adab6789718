// A mesh of a generator's cells.
#include "mesh/arrange.hpp"
#include "mesh/links.hpp"
#include "mesh/node_order.hpp"
#include "mesh/plane.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

void check_block(const CellMesh& mesh, const CellBlock& block, bool must_be_whole) {
  const std::int64_t corners = std::ssize(fe::reference_cell(block.shape).vertices);
  require(block.nodes_per_cell >= corners &&
              block.nodes.size() == block.tags.size() * block.nodes_per_cell,
          "{} node indices and {} tags do not make {} of {} nodes", block.nodes.size(),
          block.tags.size(), plural_of(block.shape), block.nodes_per_cell);
  each_index(std::ssize(block.tags), [&](std::int64_t index) {
    const std::span<const std::int32_t> nodes = nodes_of(block, index);
    for (const std::int32_t node : nodes) {
      require(node >= 0 && node < std::ssize(mesh.nodes),
              "element {} refers to node {}, but the mesh has {} nodes", block.tags[index], node,
              mesh.nodes.size());
    }
    if (must_be_whole) check_corners(nodes.first(corners), block.tags[index]);
  });
}

void check_cells(const CellMesh& mesh, int dimension) {
  require(dimension >= 1,
          "the mesh has no curve, surface or volume elements; once a physical group exists Gmsh "
          "saves only the elements in groups, so add a Physical Surface or Physical Volume");
  require(mesh.nodes.size() < 1U << 30U, "the mesh has {} nodes, and the limit is 2^30",
          mesh.nodes.size());
  for (const CellBlock& block : mesh.blocks) {
    const int lower = dimension - fe::reference_cell(block.shape).dimension;
    if (!block.tags.empty() && (lower == 0 || !block.groups.empty()))
      check_block(mesh, block, lower < 2);
  }
  for (const PeriodicNodes& side : mesh.periodic) {
    for (const auto& [copy, source] : side.sources) {
      require(copy >= 0 && source >= -1 && std::max(copy, source) < std::ssize(mesh.nodes),
              "node {} is a periodic copy of node {}, but the mesh has {} nodes", copy, source,
              mesh.nodes.size());
    }
  }
}

class Builder {
 public:
  explicit Builder(const CellMesh& cells)
      : cells_(cells), dimension_(dimension_of(cells)), vertices_(cells.nodes.size()) {}

  Arrays run() {
    check_cells(cells_, dimension_);
    list_kinds();
    const Bounds bounds = place_in_space();
    sorted_ = sort_cells(cells_, places_, mesh_.space_dimension, bounds);
    orient();
    connect();
    if (mesh_.space_dimension > dimension_ && !direction_ && orient_alike()) connect();
    place_nodes(mesh_, [&](std::int32_t element, int node) {
      return position(sorted_.cells[element], stencil(element, node));
    });
    check_geometry(mesh_, generator_advice);
    mesh_.topology->boundary = find_boundary(mesh_);
    add_element_groups();
    for (int d = 0; d < dimension_; ++d) {
      mesh_.groups[d] = find_groups(cells_, *mesh_.topology, vertices_.numbers, d);
    }
    mesh_.periodic_pairs = pair_faces(mesh_, cells_.periodic, vertices_.numbers);
    mesh_.notes = cells_.notes;
    return std::move(mesh_);
  }

 private:
  void list_kinds() {
    const CellBlock* first = nullptr;
    double elements = 0, nodes = 0;
    for (const CellBlock& block : cells_.blocks) {
      kinds_.push_back(nullptr);
      if (block.tags.empty() || fe::reference_cell(block.shape).dimension != dimension_) continue;
      const std::pair key(block.shape, block.nodes_per_cell);
      kinds_.back() = &listed_.try_emplace(key, key.first, key.second).first->second;
      const fe::Element& element = kinds_.back()->map->element;
      if (first == nullptr) std::tie(first, mesh_.order) = std::pair(&block, element.order());
      require(element.order() == mesh_.order,
              "elements {} and {} have different orders; a mesh has one order throughout",
              first->tags[0], block.tags[0]);
      elements += static_cast<double>(block.tags.size());
      nodes += static_cast<double>(block.tags.size()) * element.dof_count();
    }
    check_size(elements, nodes);
  }

  /// Finds the coordinates that vary among the nodes of the elements, and returns their bounds.
  Bounds place_in_space() {
    const auto is_sound = [](double x) { return std::abs(x) <= 1e100; };
    std::vector<std::uint8_t> is_used(cells_.nodes.size());
    for (std::size_t b = 0; b < kinds_.size(); ++b) {
      const CellBlock& block = cells_.blocks[b];
      each_index(kinds_[b] == nullptr ? 0 : std::ssize(block.nodes), [&](std::int64_t i) {
        const std::atomic_ref mark(is_used[block.nodes[i]]);
        const Position& place = cells_.nodes[block.nodes[i]];
        if (mark.load(std::memory_order_relaxed) != 0) return;
        for (const double x : place) {
          require(is_sound(x), "element {} has a node with the coordinate {}",
                  block.tags[i / block.nodes_per_cell], x);
        }
        mark.store(1, std::memory_order_relaxed);
      });
    }
    places_ = cells_.nodes;
    if (dimension_ < 3) {
      for (std::size_t node = 0; node < is_used.size(); ++node) {
        if (is_used[node] != 0) flattened_.push_back(cells_.nodes[node]);
      }
      const Placement placement = placement_of(flattened_, dimension_);
      mesh_.space_dimension = placement.space_dimension;
      mesh_.offset = placement.offset;
      if (mesh_.space_dimension > dimension_) direction_ = placement.direction;
      flattened_ = cells_.nodes;
      for (Position& place : flattened_) place = mesh_.from_space(place);
      places_ = flattened_;
    }
    Bounds bounds;
    for (std::size_t node = 0; node < is_used.size(); ++node) {
      if (is_used[node] != 0) bounds.include({places_[node], places_[node]});
    }
    return bounds;
  }

  [[nodiscard]] const Stencil& stencil(std::size_t element, int node) const {
    const ListedCell& kind = *kinds_[sorted_.cells[element].block];
    return kind.nodes[is_mirrored_[element] != 0 ? kind.map->mirror[node] : node];
  }

  [[nodiscard]] Position position(Cell cell, const Stencil& weights) const {
    const std::span<const std::int32_t> nodes = nodes_of(cells_.blocks[cell.block], cell.index);
    return evaluate(weights, [&](int node) { return places_[nodes[node]]; });
  }

  /// It looks at the cells in the order in which they are stored, which spares a miss for each.
  void orient() {
    std::vector<Array<std::uint8_t>> flags(kinds_.size());
    for (std::int32_t b = 0; b < std::ssize(kinds_); ++b) {
      if (kinds_[b] != nullptr) flags[b].resize(cells_.blocks[b].tags.size());
      each_index(std::ssize(flags[b]), [&](std::int64_t i) {
        flags[b][i] = is_inside_out({b, static_cast<std::int32_t>(i)});
      });
    }
    is_mirrored_.resize(sorted_.cells.size());
    mesh_.tags.resize(sorted_.cells.size());
    each_index(std::ssize(sorted_.cells), [&](std::int64_t element) {
      const auto [block, index] = sorted_.cells[element];
      mesh_.tags[element] = cells_.blocks[block].tags[index];
      is_mirrored_[element] = flags[block][index];
    });
    if (direction_ && 2 * std::ranges::count(is_mirrored_, 1) > std::ssize(is_mirrored_)) {
      for (std::uint8_t& flag : is_mirrored_) flag ^= 1U;
    }
  }

  [[nodiscard]] bool is_inside_out(Cell cell) const {
    const ListedCell& kind = *kinds_[cell.block];
    std::array<Position, most_nodes> nodes;
    std::ranges::transform(kind.nodes, nodes.begin(),
                           [&](const Stencil& weights) { return position(cell, weights); });
    const Frame tangents = kind.map
                               ->map(std::span(nodes).first(kind.nodes.size()),
                                     mesh_.space_dimension, kind.map->at_centre)
                               .tangents;
    return (direction_ ? dot(*direction_, tangents[dimension_ == 1 ? 0 : 2])
                       : determinant(tangents)) < 0;
  }

  void connect() {
    Skeleton skeleton{dimension_};
    const auto shape_of = [&](Cell cell) { return cells_.blocks[cell.block].shape; };
    for (auto first = sorted_.cells.begin(); first != sorted_.cells.end();) {
      const auto end =
          std::ranges::upper_bound(first, sorted_.cells.end(), shape_of(*first), {}, shape_of);
      skeleton.blocks.push_back(
          {shape_of(*first), count_of(skeleton.blocks), static_cast<std::int32_t>(end - first)});
      first = end;
    }
    skeleton.vertices = entity_rows<std::int32_t>(skeleton.blocks, 0);
    each_element(skeleton.blocks, [&](std::int32_t element, const auto&) {
      const auto [block, index] = sorted_.cells[element];
      const std::span<const std::int32_t> nodes = nodes_of(cells_.blocks[block], index);
      std::ranges::transform(kinds_[block]->map->corners, skeleton.vertices[element].begin(),
                             [&](int corner) { return nodes[stencil(element, corner)[0].node]; });
    });
    vertices_.forget();
    for (std::int32_t& vertex : skeleton.vertices.all()) vertex = vertices_(vertex);
    skeleton.vertex_count = static_cast<std::int32_t>(vertices_.originals.size());
    mesh_.topology = std::make_shared<Topology::State>(std::move(skeleton));
  }

  /// Gives each connected piece of a curve or surface the orientation that most of its cells have,
  /// as far as it has one. Returns whether that turns any.
  bool orient_alike() {
    const Topology::State& topology = *mesh_.topology;
    const Windings windings(topology);
    std::vector<bool> is_reached(is_mirrored_.size());
    for (std::int32_t first = 0; first < std::ssize(is_reached); ++first) {
      if (is_reached[first]) continue;
      is_reached[first] = true;
      std::vector<std::int32_t> piece{first};
      std::size_t turned = 0;
      for (std::size_t next = 0; next < piece.size(); ++next) {
        const std::int32_t element = piece[next];
        for (int local = 0; local < std::ssize(topology.vertices[element]); ++local) {
          const Face other = topology.across({element, local});
          if (is_reached[other.element]) continue;
          is_reached[other.element] = true;
          const bool differs = windings({element, local}) == windings(other);
          turned += is_mirrored_[other.element] = (is_mirrored_[element] != 0) != differs;
          piece.push_back(other.element);
        }
      }
      for (const std::int32_t element : piece)
        is_mirrored_[element] ^= 2 * turned > piece.size() ? 1 : 0;
    }
    return std::ranges::count(is_mirrored_, 1) > 0;
  }

  void add_element_groups() {
    std::map<int, ElementGroup> groups;
    std::vector<std::vector<std::vector<std::int32_t>*>> lists(kinds_.size());
    for (std::size_t b = 0; b < kinds_.size(); ++b) {
      if (kinds_[b] == nullptr) continue;
      for (const int number : cells_.blocks[b].groups) lists[b].push_back(&groups[number].elements);
    }
    for (std::int32_t element = 0; element < std::ssize(sorted_.cells); ++element) {
      for (auto* list : lists[sorted_.cells[element].block]) list->push_back(element);
    }
    for (const auto& [cell, element] : sorted_.repeats) {
      for (auto* list : lists[cell.block]) list->push_back(element);
    }
    mesh_.element_groups = with_names(std::move(groups), cells_, dimension_);
  }

  const CellMesh& cells_;
  int dimension_;
  std::map<std::pair<Shape, int>, ListedCell> listed_;
  std::vector<const ListedCell*> kinds_;  // By block; null for one that has no elements.
  std::optional<Position> direction_;     // Of a flat mesh with more coordinates than dimensions.
  std::vector<Position> flattened_;
  std::span<const Position> places_;  // Of the cells' nodes, in the mesh's own coordinates.
  SortedCells sorted_;
  std::vector<std::uint8_t> is_mirrored_;
  Renumbering vertices_;
  Arrays mesh_;
};

}  // namespace
}  // namespace kiln::meshing

kiln::Mesh::Mesh(const CellMesh& cells) : Mesh(meshing::finish(meshing::Builder(cells).run())) {}
