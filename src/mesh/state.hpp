#pragma once
#include <functional>

#include "mesh/skeleton.hpp"

namespace kiln::meshing {

/// All that makes a mesh. Copies share the topology and the rows of nodes.
struct Arrays {
  std::shared_ptr<Topology::State> topology;
  int space_dimension = 3;
  int order = 1;
  Position offset{};
  Array<double> coordinates;
  Rows<std::int32_t> nodes;
  Array<std::int64_t> tags;  ///< If empty, an element's tag is one more than its whole index.
  /// Those of vertices, edges and faces, for each dimension below the mesh's.
  std::array<std::vector<FaceGroup>, 3> groups;
  std::vector<ElementGroup> element_groups;
  /// On a part, by dimension and group: the entities that other ranks list, in order. Those of the
  /// boundary follow the groups of facets.
  std::array<std::vector<std::vector<std::int32_t>>, 4> copies;
  std::vector<PeriodicPair> periodic_pairs;
  std::vector<std::string> notes;

  [[nodiscard]] int dimension() const { return topology->dimension; }
  [[nodiscard]] std::int64_t tag(std::int32_t element) const {
    return tags.empty() ? topology->whole(element) + 1 : tags[element];
  }
  /// In the mesh's own coordinates.
  [[nodiscard]] Position node(std::size_t index) const {
    const double* x = &coordinates[index * space_dimension];
    return {x[0], space_dimension > 1 ? x[1] : 0, space_dimension > 2 ? x[2] : 0};
  }
  [[nodiscard]] Position to_space(const Position& place) const {
    return {place[0], space_dimension > 1 ? place[1] : offset[1],
            space_dimension > 2 ? place[2] : offset[2]};
  }
  [[nodiscard]] Position from_space(const Position& place) const {
    return {place[0], space_dimension > 1 ? place[1] : 0, space_dimension > 2 ? place[2] : 0};
  }

  /// A mesh that lies where this one does and has its order and its notes, but other elements.
  [[nodiscard]] Arrays with(Skeleton skeleton) const;
};

struct History {
  Mesh coarser;
  std::shared_ptr<const Array<Parent>> parents;
};

struct MeshState : Arrays {
  MeshState(Arrays arrays, std::optional<History> refinement)
      : Arrays(std::move(arrays)), view(topology), history(std::move(refinement)) {}

  /// The periodic topology.
  [[nodiscard]] const std::shared_ptr<const Topology::State>& tied() const;

  Topology view;
  Lazy<std::shared_ptr<const Topology::State>> periodic;
  Lazy<Topology> periodic_view;
  std::optional<History> history;
};

/// The mesh of valid arrays whose topology is new. On a part, it finds what other ranks share.
[[nodiscard]] Mesh finish(Arrays arrays, std::optional<History> history = {});
/// The mesh of arrays that keep the topology and the groups of another. It is collective only if
/// they have periodic pairs.
[[nodiscard]] Mesh reshaped(Arrays arrays);

/// Gives the position of an element's node.
using NodePlacer = std::function<Position(std::int32_t element, int node)>;

/// Makes the nodes of a mesh that has a topology and an order. The first element of each places it.
void place_nodes(Arrays& mesh, const NodePlacer& place);

/// Throws if `elements` elements are too many, or have 2^31 nodes or more when a node is counted
/// once for each of its elements.
void check_size(double elements, double element_nodes);

}  // namespace kiln::meshing
