#pragma once
// The faces that periodic pairs tie.
#include "kiln/cells.hpp"
#include "mesh/state.hpp"

namespace kiln::meshing {

/// For each vertex of a link's frame, the vertex of the element that lies there.
[[nodiscard]] std::vector<int> link_corners(const fe::ReferenceCell& cell,
                                            const PeriodicFace& tied);

/// The `turn` of a face whose vertices lie at these vertices of the link's frame.
[[nodiscard]] int turn_to(Shape facet, std::span<const int> places);

/// The faces of the boundary that `sides` ties. `vertices` has the vertex, or -1, of each node that
/// they name.
[[nodiscard]] std::vector<PeriodicPair> pair_faces(const Arrays& mesh,
                                                   std::span<const PeriodicNodes> sides,
                                                   std::span<const std::int32_t> vertices);

/// The topology in which the faces of the periodic pairs are tied. Collective.
[[nodiscard]] std::shared_ptr<const Topology::State> tie_faces(const Arrays& mesh);

/// Places, sorted along a direction in which no grid of them is level.
class PlaceFinder {
 public:
  PlaceFinder(std::span<const std::int32_t> indices, std::span<const Position> places);

  /// The index of the nearest to `place` within `reach`, or -1.
  [[nodiscard]] std::int32_t find(const Position& place, double reach) const;

 private:
  std::span<const Position> places_;
  std::vector<std::pair<double, std::int32_t>> by_height_;
};

}  // namespace kiln::meshing
