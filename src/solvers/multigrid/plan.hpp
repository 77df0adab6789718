#pragma once
#include "solvers/multigrid/survey.hpp"

namespace kiln::solvers {

/// The smoothing that a problem's rungs get, from what its matrix of order 1 shows.
struct Plan {
  /// Collective.
  Plan(const Rung& lowest, const BlockSparse& matrix, const std::optional<Mesh>& mesh);

  /// `roughness` is the largest eigenvalue of the last smoothed rung.
  [[nodiscard]] int degree(const Rung& rung, bool is_top, double roughness) const;

  Survey cells;
  bool is_distorted = false;  ///< If so, rungs are modal where they can be.
  bool has_lines = false, has_needles = false;
  double sliver = 1;  ///< The stretch of the worst triangle or tetrahedron.
  int components = 1;
  double decay = 0;  ///< For `modal_functions`.
};

}  // namespace kiln::solvers
