#pragma once
#include "solvers/multigrid/survey.hpp"

namespace kiln::solvers {

/// The smoothing that a problem's rungs get, from what its matrix of order 1 shows.
struct Plan {
  /// Collective.
  Plan(const Rung& lowest, const la::ElementValues& values, const BlockSparse& matrix,
       const Ladder& ladder);

  /// `roughness` is the largest eigenvalue of the last smoothed rung.
  [[nodiscard]] int degree(const Rung& rung, bool is_top, double roughness) const;

  [[nodiscard]] double stretch_left() const {
    return has_lines ? cells.stretch_across_lines : cells.stretch;
  }

  Survey cells;
  bool is_distorted = false;
  bool is_modal = false;  ///< Where a rung can be.
  bool has_lines = false, has_needles = false;
  double sliver = 1;  ///< The stretch of the worst triangle or tetrahedron.
  int components = 1;
  double decay = 0;  ///< For `modal_functions`.
};

}  // namespace kiln::solvers
