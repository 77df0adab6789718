#include "solvers/multigrid/plan.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace kiln::solvers {

namespace {

/// About the longest edge over the least height.
double worst_simplex(const Mesh& mesh) {
  std::vector<double> stretches(mesh.element_count() + 1, 1);
  in_parallel(mesh.element_count(), 4096, [&](std::int64_t first, std::int64_t end) {
    for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
      const Shape shape = mesh.shape(e);
      if (shape != Shape::triangle && shape != Shape::tetrahedron) continue;
      const fe::Frame tangents =
          mesh.tangents(e, {0.25, 0.25, shape == Shape::triangle ? 0 : 0.25});
      double edges = 0, slopes = 0;
      for (int axis = 0; axis < mesh.dimension(); ++axis) {
        fe::Point unit{};
        unit[axis] = 1;
        for (const double x : tangents[axis]) edges += x * x;
        for (const double x : push_forward(fe::Mapping::covariant, tangents, unit)) slopes += x * x;
      }
      stretches[e] = std::sqrt(edges * slopes) / mesh.dimension();
    }
  });
  return mesh.comm().max(std::ranges::max(stretches));
}

}  // namespace

Plan::Plan(const Rung& lowest, const la::ElementValues& values, const BlockSparse& matrix,
           const Ladder& ladder)
    : cells(needs_survey(lowest, matrix) ? survey(lowest, values) : Survey()),
      is_distorted(cells.stretch > 1),
      sliver(ladder.mesh && !lowest.tensor ? worst_simplex(*ladder.mesh) : 1),
      components(matrix.height) {
  // Lines and needles each make a step a third dearer, and take longer to set up than the rest.
  const bool is_severe = cells.stretch > 12;
  constexpr double mild = 2.5;
  has_lines = cells.stretch > (is_severe ? 1.3 : 3) * cells.stretch_across_lines ||
              (cells.stretch > 4.5 && cells.stretch_across_lines < mild);
  has_needles = is_severe && cells.share_of_needles > 0.02;
  // Where the points are the nodes, a nodal operator is a third cheaper than a modal one.
  const bool stays_nodal = (is_lumped(lowest) && stretch_left() < mild && !has_needles) ||
                           (ladder.spares_builds && cells.stretch < mild);
  is_modal = is_distorted && !stays_nodal;
  // With neither lines nor needles, the functions at the ends must reach far enough to do some of
  // their work.
  decay = cells.stretch > 4 && !has_lines && !has_needles ? 1.4 : 0.55;
}

// Skewed or long cells, and jumps inside cells, leave the smoother modes of low energy, which a
// high degree reaches for less work than more cycles do. Jumps show in the roughness, which at
// order 2 is about 1.3 on cubes.
int Plan::degree(const Rung& rung, bool is_top, double roughness) const {
  int least = rung.tensor && rung.order <= 4 && !has_lines ? 2 : 3;
  if (rung.tensor && !is_modal && !has_lines && roughness > 1.7) least = 5;
  if (!rung.tensor && components > 1 && rung.order > 2) least = 4;
  least = std::max(least, static_cast<int>(std::min(0.2 * rung.order * std::sqrt(sliver), 10.0)));
  const double wanted = 3.4 * std::sqrt(stretch_left() - 1);
  if (has_lines || has_needles)
    return std::clamp(static_cast<int>(wanted), least, std::max(least, 6));
  return std::max(least, static_cast<int>(std::min(wanted, 10.0) * (is_top ? 1 : 1.3)));
}

}  // namespace kiln::solvers
