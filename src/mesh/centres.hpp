#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "mesh/arrange.hpp"

namespace kiln::meshing {

/// The vertices that splitting adds at the centres of edges and faces, each shared by all the cells
/// around it. They are numbered from 0.
class Centres {
 public:
  Centres() = default;
  /// Throws where triangles meet a quadrilateral, which would leave a crack.
  explicit Centres(std::span<const Cell> cells);

  [[nodiscard]] std::size_t size() const { return keys_.size(); }

  /// The centre of the entity whose `corners` are places in `nodes`, or -1 if no cell has it.
  [[nodiscard]] std::int32_t find(const std::int32_t* nodes, std::span<const int> corners) const;

  /// The corners of a centre's entity, and then -1.
  [[nodiscard]] std::array<std::int32_t, 4> corners(std::int32_t centre) const {
    return keys_[centre];
  }

  /// The corners of `triangles`, which mark faces. Where two of them cut a quadrilateral along one
  /// diagonal and the cells cut it along the other, as Gmsh's transfinite tetrahedra may, they are
  /// cut again as the cells are.
  [[nodiscard]] CellBlock with_matching_diagonals(const CellBlock& triangles) const;

 private:
  using Key = std::array<std::int32_t, 4>;  // The corners in decreasing order, then -1.
  static Key key_of(const std::int32_t* nodes, std::span<const int> corners);

  std::vector<Key> keys_;            // In increasing order.
  std::vector<std::size_t> starts_;  // Where the keys that begin with each node start.
};

}  // namespace kiln::meshing
