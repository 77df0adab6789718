#pragma once
#include <optional>
#include <vector>

#include "kiln/form/form.hpp"

namespace kiln::form {

/// What the cells, or the faces, that one kernel integrates over have in common.
struct Reference {
  struct Cell {
    Shape shape = Shape::hexahedron;
    bool is_affine = false;
    /// At a face, where that lies in the cell, and its outward normal, as long as the ratio of its
    /// area there to its own. The normal is made of numbers or of constants.
    fe::Embedding facet;
    fe::Expr normal;
  };

  fe::Measure::Kind kind = fe::Measure::Kind::cells;
  int space_dimension = 3;
  int geometry_order = 1;
  std::vector<Cell> sides;  ///< Two at interior faces, and else one.
  /// Across a rotated periodic pair: the matrix that takes the second side's vectors to the
  /// first's.
  std::optional<fe::Expr> turn;
  /// Whether the cells are hexahedra, and each layer of nodes behind the face is a port by itself.
  /// All tables are then products of one-dimensional ones.
  bool is_layered = false;

  [[nodiscard]] int dimension() const { return fe::reference_cell(sides[0].shape).dimension; }
};

}  // namespace kiln::form
