#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

struct ElementType {
  std::string_view plural;
  int dimension;
  int corners;
  int nodes;
};

/// All of a file's elements of one type, with their nodes in Gmsh's order.
struct ElementList {
  ElementType type{};
  std::vector<std::int64_t> tags;
  std::vector<std::int64_t> node_tags;
  std::vector<std::int32_t> memberships;  ///< For each element, an index of GmshFile::memberships.
};

/// What an MSH file says, whichever version it has.
struct GmshFile {
  std::vector<std::int64_t> node_tags;
  std::vector<Position> node_positions;
  std::map<int, ElementList> elements;  ///< By Gmsh's number for the type.
  /// Sets of physical groups. The first is empty.
  std::vector<std::vector<int>> memberships{{}};
  std::map<std::pair<int, int>, std::string> names;  ///< By dimension and physical group.
};

/// Parses MSH 2.2 or 4.1, text or binary. `path` is for messages.
[[nodiscard]] GmshFile parse_gmsh(std::string_view path, std::string_view content);

/// Makes a mesh of the elements of the highest dimension, and groups of their faces.
[[nodiscard]] MeshData convert_gmsh(const GmshFile& file);

}  // namespace kiln::meshing
