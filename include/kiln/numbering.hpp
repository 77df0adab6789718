#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/mesh.hpp"

namespace kiln {

/// The nodes of a continuous finite-element space, in two ranges. An operator needs neither atomics
/// nor zeroing for the second.
///
///   [0, interior_start)           on the elements' surfaces, roughly in order of first use
///   [interior_start, node_count)  inside the elements, element by element, x fastest
struct Numbering {
  int order = 1;
  std::int32_t node_count = 0;
  std::int32_t interior_start = 0;
  /// The indices of each element's lattice of nodes, x fastest: (order + 1)^dimension in a tensor
  /// cell.
  std::vector<std::int32_t> element_nodes;
};

/// Numbers the nodes of the given order, for neighbours in any relative orientation. The nodes may
/// lie at any points that are symmetric about the centre of the reference interval. Time and memory
/// are linear in the result. Throws if `element_nodes` would have 2^31 entries or more, and unless
/// the cells are all of one shape, a tensor cell or a simplex.
[[nodiscard]] Numbering number_nodes(const Mesh& mesh, int order);

/// The (order + 1)^(dimension - 1) places in an element's nodes that lie on the face `local_face`
/// (see `Face`). Of the face's axes, the lower runs fastest.
[[nodiscard]] std::vector<int> face_nodes(int dimension, int order, int local_face);
/// The same for a cell of any shape.
[[nodiscard]] std::vector<int> face_nodes(Shape cell, int order, int local_face);

/// `mesh.space_dimension()` coordinates for each node, node by node. `points` are the order + 1
/// places of the nodes in [-1, 1]; for simplices, Lobatto's or equispaced.
[[nodiscard]] std::vector<double> node_coordinates(const Mesh& mesh, const Numbering& numbering,
                                                   std::span<const double> points);

}  // namespace kiln
