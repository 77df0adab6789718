#pragma once
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kiln/cells.hpp"
#include "mesh/rows.hpp"

namespace kiln::meshing {

/// A file's elements of one type in one entity.
struct ElementList {
  CellBlock block;  ///< Without its nodes.
  Array<std::int64_t> node_tags;
};

/// An entity of $Periodic, which is a copy of another.
struct PeriodicLink {
  int dimension = 0;
  int copy = 0;
  int source = 0;
  std::optional<std::array<double, 16>> map;  ///< From the source to the copy: 4 rows of 4.
  std::vector<std::pair<std::int64_t, std::int64_t>> node_tags;  ///< Of a copy and its source.
  /// Once nodes have indices: the same pairs, and the nodes that the file puts in each entity.
  std::vector<std::pair<std::int32_t, std::int32_t>> sources;
  std::vector<std::int32_t> copy_nodes, source_nodes;
};

/// What an MSH file says, whichever version it has.
struct GmshFile {
  std::vector<std::int64_t> node_tags;
  std::vector<Position> node_positions;
  std::vector<ElementList> elements;
  std::map<std::pair<int, int>, std::string> names;  ///< By dimension and physical group.
  std::vector<PeriodicLink> periodic;
  /// The tags of nodes that are known to lie on a curve or surface, by its dimension and tag.
  std::map<std::pair<int, int>, std::vector<std::int64_t>> entity_nodes;
  /// By dimension, the entities of the model that have no element in the file.
  std::array<std::vector<std::int64_t>, 4> unsaved;
  bool lists_model = false;  ///< Version 2 does not.
};

/// Throws, with the command that converts it, unless the file has a $MeshFormat section.
void check_format(std::string_view path, std::string_view content);

/// The command with which Gmsh saves the file as MSH 4.1.
[[nodiscard]] std::string conversion_command(std::string_view path);

/// Parses MSH 2, 4.0 or 4.1, text or binary. `path` is for messages.
[[nodiscard]] GmshFile parse_gmsh(std::string_view path, std::string_view content);

/// Gives a partitioned file's elements the groups that they had before it was cut.
void restore_groups(GmshFile& file);

/// The links of the given dimension, each with all its nodes.
[[nodiscard]] std::vector<PeriodicNodes> periodic_sides(std::vector<PeriodicLink> links,
                                                        int dimension, const CellMesh& mesh);

/// The mesh of a file whose bytes are `content`.
[[nodiscard]] Mesh read_gmsh(std::string_view path, std::string_view content);

}  // namespace kiln::meshing
