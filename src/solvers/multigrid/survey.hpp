#pragma once
#include <array>

#include "la/assemble.hpp"
#include "solvers/multigrid/rung.hpp"

// What the problem of order 1 says about the smoothing that the others need.
namespace kiln::solvers {

/// Whether its rule has points at the cells' corners, as Lobatto's does. Collective.
[[nodiscard]] bool is_lumped(const Rung& rung);

/// False if the rung's matrix shows that its cells are well shaped. Collective.
[[nodiscard]] bool needs_survey(const Rung& lowest, const BlockSparse& a);

/// The mean factors of one component in one cell, on the reference cell.
struct CellFactors {
  std::array<std::array<float, 3>, 3> gradients{};
  float value = 0;
};

/// The factors of the operator's parts on quadrilaterals, hexahedra and prisms: the cells that have
/// axes along which their nodes lie in lines.
struct Survey {
  struct Part {
    Shape shape = Shape::point;  ///< That, for any other part.
    /// The factors are in units of this, which may be far outside the range of a float.
    std::vector<double> units;
    std::vector<CellFactors> factors;  ///< As [element][component].
  };
  std::vector<Part> parts;
  /// The root of a cell's greatest stiffness over its least, on average; and the same without the
  /// stiffest axis. They are 1 for cells that are nearly cubes, whatever the jumps in them.
  double stretch = 1, stretch_across_lines = 1;
  double share_of_needles = 0;
};

/// Collective.
[[nodiscard]] Survey survey(const Rung& lowest, const la::ElementValues& values);

/// The axis of a cell's lines, if that is stiff enough for them to be worth solving; else -1.
[[nodiscard]] int line_axis(Shape shape, const CellFactors& factors);

/// The axis of a hexahedron that is much less stiff than both others; else -1.
[[nodiscard]] int needle_axis(Shape shape, const CellFactors& factors);

/// What lines and needles need to know of each entry of a rung.
struct Surroundings {
  /// Collective.
  Surroundings(const Rung& rung, const Survey& survey);

  /// The diagonal of the parts that the survey has no factors for.
  [[nodiscard]] double other(std::int32_t entry) const {
    return others.empty() ? 0 : others[entry];
  }

  std::vector<unsigned char> roles;  ///< Those of la/entries.hpp.
  std::vector<float> cells;          ///< That have it, on all ranks.
  std::vector<double> diagonal, others;
};

/// The first active input of a part.
[[nodiscard]] const Field& trial_field(const Operator& part);

}  // namespace kiln::solvers
