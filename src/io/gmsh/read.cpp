#include <algorithm>

#include "io/gmsh/file.hpp"
#include "mesh/arrange.hpp"
#include "mesh/contact.hpp"
#include "mesh/plane.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/pages.hpp"
#include "support/text.hpp"

namespace kiln {
namespace meshing {
namespace {

/// Finds nodes by their tags, which may have gaps and come in any order.
class NodeIndex {
 public:
  explicit NodeIndex(const GmshFile& file) {
    require(file.node_tags.size() < 1U << 30U, "the file has {} nodes, and the limit is 2^30",
            file.node_tags.size());
    sorted_.reserve(file.node_tags.size());
    for (const std::int64_t tag : file.node_tags) sorted_.emplace_back(tag, sorted_.size());
    if (!std::ranges::is_sorted(sorted_)) std::sort(sorted_.begin(), sorted_.end());
    const auto repeats = [&](const Entry& a, const Entry& b) {
      require(a.first != b.first || file.node_positions[a.second] == file.node_positions[b.second],
              "node {} is defined twice, at different places", a.first);
      return a.first == b.first;
    };
    sorted_.erase(std::unique(sorted_.begin(), sorted_.end(), repeats), sorted_.end());
  }

  /// The index in the file of the node `tag`, or -1.
  [[nodiscard]] std::int32_t find(std::int64_t tag) const {
    if (tag >= 1 && tag <= std::ssize(sorted_) && sorted_[tag - 1].first == tag) {
      return sorted_[tag - 1].second;
    }
    const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), Entry{tag, 0});
    return found != sorted_.end() && found->first == tag ? found->second : -1;
  }

 private:
  using Entry = std::pair<std::int64_t, std::int32_t>;
  std::vector<Entry> sorted_;
};

/// Gmsh also lists the periodic nodes of bodies that it does not save, which are left out here.
void index_links(GmshFile& file, const NodeIndex& index) {
  const auto nodes_of = [&](int dimension, int entity) {
    std::vector<std::int32_t> nodes;
    for (const std::int64_t tag : file.entity_nodes[{dimension, entity}]) {
      nodes.push_back(index.find(tag));
    }
    std::erase(nodes, -1);
    return nodes;
  };
  for (PeriodicLink& link : file.periodic) {
    for (const auto& [copy, source] : link.node_tags) {
      const std::pair nodes(index.find(copy), index.find(source));
      if (nodes.first >= 0 && nodes.second >= 0) link.sources.push_back(nodes);
    }
    link.copy_nodes = nodes_of(link.dimension, link.copy);
    link.source_nodes = nodes_of(link.dimension, link.source);
  }
}

/// Version 2 lists no entities, so there only the name of a volume gives it away.
std::optional<std::string> note_unsaved(const GmshFile& file, const CellMesh& mesh, int dimension) {
  constexpr std::array kinds{"point", "curve", "surface", "volume"};
  constexpr std::array groups{"Point", "Curve", "Surface", "Volume"};
  for (int higher = 3; higher > dimension; --higher) {
    const auto is_named = [&](const auto& entry) { return entry.first.first == higher; };
    if (file.unsaved[higher].empty() && std::ranges::none_of(mesh.group_names, is_named)) continue;
    return fmt::format(
        "the model has {0}s, but the file has only a {1} of it, so the mesh has {2}. For the "
        "{0}s, add a Physical {3} and mesh with gmsh -{4}",
        kinds[higher], kinds[dimension], dimension == 2 ? "two dimensions" : "one dimension",
        groups[higher], higher);
  }
  const std::span<const std::int64_t> tags = file.unsaved[dimension];
  if (tags.empty()) return std::nullopt;
  constexpr std::size_t most = 8;
  return fmt::format(
      "the file has no elements of the model's {}{} {}{}: either meshing failed there, or a "
      "Physical {} is missing",
      kinds[dimension], tags.size() > 1 ? "s" : "",
      join_numbers(tags.first(std::min(tags.size(), most)), ", "),
      tags.size() > most ? ", ..." : "", groups[dimension]);
}

CellMesh cells_of(GmshFile file) {
  restore_groups(file);
  const NodeIndex index(file);
  CellMesh mesh{std::move(file.node_positions), {}, std::move(file.names)};
  for (auto& [block, node_tags] : file.elements) {
    if (block.shape == Shape::point && block.groups.empty()) continue;
    block.nodes = filled_vector<std::int32_t>(node_tags.size());
    each_index(std::ssize(node_tags), [&, &cells = block, &tags = node_tags](std::int64_t i) {
      if ((cells.nodes[i] = index.find(tags[i])) >= 0) return;
      fail(ErrorKind::invalid_argument,
           "element {} refers to node {}, which is missing from the file",
           cells.tags[i / cells.nodes_per_cell], tags[i]);
    });
    node_tags = Array<std::int64_t>();
    mesh.blocks.push_back(std::move(block));
  }
  index_links(file, index);
  const int dimension = dimension_of(mesh);
  mesh.periodic = periodic_sides(std::move(file.periodic), dimension - 1, mesh);
  if (auto note = note_unsaved(file, mesh, dimension)) mesh.notes.push_back(std::move(*note));
  return mesh;
}

/// Without a model, nothing else tells a curve or surface from the skin of a body that was not
/// saved.
Mesh with_note_if_hollow(const Mesh& mesh) {
  if (!mesh.notes().empty() || is_flat(mesh.state())) return mesh;
  Arrays arrays = mesh.state();
  arrays.notes.push_back(
      fmt::format("the file has only a {}. If it is meant to be filled, add a Physical {} and mesh "
                  "with gmsh -{}",
                  mesh.dimension() == 2 ? "surface" : "curve",
                  mesh.dimension() == 2 ? "Volume" : "Surface", mesh.dimension() + 1));
  return reshaped(std::move(arrays));
}

GmshFile parse_bytes(std::string_view path, std::string_view content) {
  check_format(path, content);
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  return parse_gmsh(path, content);
}

Mesh mesh_of(std::string_view path, GmshFile file) {
  try {
    const bool lists_model = file.lists_model;
    Mesh mesh(cells_of(std::move(file)));
    check_bodies_apart(mesh);
    return lists_model ? mesh : with_note_if_hollow(mesh);
  } catch (const Error& error) {
    fail(error.kind(), "{}: {}", path, error.what());
  }
}

}  // namespace

Mesh read_gmsh(std::string_view path, std::string_view content) {
  return mesh_of(path, parse_bytes(path, content));
}

}  // namespace meshing

Mesh Mesh::read(const std::string& path) {
  // The file's bytes are freed before the mesh is made.
  meshing::GmshFile file = meshing::parse_bytes(path, read_file(path));
  return meshing::mesh_of(path, std::move(file));
}

}  // namespace kiln
