#pragma once
#include "fem/constraints/rows.hpp"

namespace kiln::fem {

/// What the rows of all sites come to.
struct Sites {
  /// Two conditions on the sides of a periodic pair, at one entry.
  struct Seam {
    std::array<int, 2> conditions{};
    int pair = 0;
  };

  Sites(const SpaceState& space, std::span<const Row> rows);

  std::vector<std::int32_t> fixed;  ///< In no order.
  Sparse fixed_values;              ///< From `Rows::values` to theirs.
  std::vector<Seam> seams;
  Sparse seam_gaps;  ///< From the same to what must be zero.

  /// The first entries of the nodes that have axes, and those axes.
  std::vector<std::int32_t> turned;
  std::vector<fe::Frame> axes;
};

}  // namespace kiln::fem
