#include "solvers/multigrid/plan.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::solvers {

Plan::Plan(const Rung& lowest, const BlockSparse& matrix)
    : cells(has_large_positive_couplings(matrix, lowest.joined.comm()) ? survey(lowest) : Survey()),
      is_distorted(cells.stretch > 1.5) {
  // Lines and needles each make a step a third dearer, and take longer to set up than the rest.
  const bool is_severe = cells.stretch > 12;
  has_lines = cells.stretch > (is_severe ? 1.3 : 3) * cells.stretch_across_lines;
  has_needles = is_severe && cells.share_of_needles > 0.02;
  // With neither, the functions at the ends must reach far enough to do some of their work.
  decay = cells.stretch > 4 && !has_lines && !has_needles ? 1.4 : 0.55;
}

// Skewed or long cells, and jumps inside cells, leave the smoother modes of low energy, which a
// high degree reaches for less work than more cycles do. Jumps show in the roughness, which at
// order 2 is about 1.3 on cubes.
int Plan::degree(const Rung& rung, bool is_top, double roughness) const {
  int least = rung.tensor && rung.order <= 4 && !has_lines ? 2 : 3;
  if (rung.tensor && !is_distorted && roughness > 1.7) least = 5;
  const double left = has_lines ? cells.stretch_across_lines : cells.stretch;
  const double wanted = 3.4 * std::sqrt(left - 1);
  if (has_lines || has_needles) return std::clamp(static_cast<int>(wanted), least, 6);
  return std::max(least, static_cast<int>(std::min(wanted, 10.0) * (is_top ? 1 : 1.3)));
}

}  // namespace kiln::solvers
