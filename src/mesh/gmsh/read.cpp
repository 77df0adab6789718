#include <algorithm>

#include "mesh/gmsh/file.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

namespace kiln {
namespace meshing {
namespace {

/// Finds nodes by their tags, which may have gaps and come in any order.
class NodeIndex {
 public:
  explicit NodeIndex(const GmshFile& file) {
    require(file.node_tags.size() < 1U << 30U, "the file has {} nodes, and the limit is 2^30",
            file.node_tags.size());
    for (const std::int64_t tag : file.node_tags) sorted_.emplace_back(tag, sorted_.size());
    std::stable_sort(sorted_.begin(), sorted_.end());
    const auto repeats = [&](const Entry& a, const Entry& b) {
      require(a.first != b.first || file.node_positions[a.second] == file.node_positions[b.second],
              "node {} is defined twice, at different places", a.first);
      return a.first == b.first;
    };
    sorted_.erase(std::unique(sorted_.begin(), sorted_.end(), repeats), sorted_.end());
  }

  /// The index in the file of the node `tag`, which `element` refers to.
  [[nodiscard]] std::int32_t find(std::int64_t tag, std::int64_t element) const {
    if (tag >= 1 && tag <= std::ssize(sorted_) && sorted_[tag - 1].first == tag) {
      return sorted_[tag - 1].second;
    }
    const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), Entry{tag, 0});
    require(found != sorted_.end() && found->first == tag,
            "element {} refers to node {}, which is missing from the file", element, tag);
    return found->second;
  }

 private:
  using Entry = std::pair<std::int64_t, std::int32_t>;
  std::vector<Entry> sorted_;
};

CellMesh cells_of(GmshFile file) {
  restore_groups(file);
  const NodeIndex index(file);
  CellMesh mesh{std::move(file.node_positions), {}, std::move(file.names)};
  for (auto& [block, node_tags] : file.elements) {
    if (block.shape == Shape::point) continue;
    block.nodes.reserve(node_tags.size());
    for (const std::int64_t tag : node_tags) {
      block.nodes.push_back(index.find(tag, block.tags[block.nodes.size() / block.nodes_per_cell]));
    }
    mesh.blocks.push_back(std::move(block));
  }
  return mesh;
}

GmshFile parse_bytes(std::string_view path, std::string_view content) {
  require(!content.starts_with("\xFF\xFE") && !content.starts_with("\xFE\xFF"),
          "{}: the file is UTF-16 text, which Gmsh neither writes nor reads; save it as UTF-8",
          path);
  require(!content.starts_with("\x1F\x8B"), "{}: the file is compressed; unpack it with gunzip",
          path);
  if (content.starts_with("\xEF\xBB\xBF")) content.remove_prefix(3);
  return parse_gmsh(path, content);
}

Mesh mesh_of(std::string_view path, GmshFile file) {
  try {
    const CellMesh cells = cells_of(std::move(file));
    return split_cells(cells);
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
