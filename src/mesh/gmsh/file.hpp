#pragma once
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kiln/cells.hpp"

namespace kiln::meshing {

/// A file's elements of one type in one entity.
struct ElementList {
  CellBlock block;  ///< Without its nodes.
  std::vector<std::int64_t> node_tags;
};

/// What an MSH file says, whichever version it has.
struct GmshFile {
  std::vector<std::int64_t> node_tags;
  std::vector<Position> node_positions;
  std::vector<ElementList> elements;
  std::map<std::pair<int, int>, std::string> names;  ///< By dimension and physical group.
};

/// Parses MSH 2.2 or 4.1, text or binary. `path` is for messages.
[[nodiscard]] GmshFile parse_gmsh(std::string_view path, std::string_view content);

/// Gives a partitioned file's elements the groups that they had before it was cut.
void restore_groups(GmshFile& file);

/// The mesh of a file whose bytes are `content`.
[[nodiscard]] Mesh read_gmsh(std::string_view path, std::string_view content);

}  // namespace kiln::meshing
