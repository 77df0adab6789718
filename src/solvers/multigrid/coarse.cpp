#include "solvers/multigrid/coarse.hpp"

#include <cmath>

#include "kiln/la/algebra.hpp"
#include "la/device_sparse.hpp"
#include "solvers/multigrid/coarsening.hpp"
#include "solvers/multigrid/smoother.hpp"

namespace kiln::solvers {
namespace {

/// The most entries that are inverted, and the most that every rank works on rather than talk.
std::int64_t most_inverted(const Assembled& a) { return a.modes.count > 1 ? 500 : 200; }
std::int64_t most_gathered(const Assembled& a) { return 5 * most_inverted(a); }

/// The entries with no diagonal but rounding error: the fixed ones, and aggregates that are a whole
/// floating part of the mesh.
std::vector<std::int32_t> idle_entries(const Assembled& a, std::span<const double> diagonal,
                                       Pivots& pivots) {
  std::vector<std::int32_t> idle;
  for (std::int32_t i = 0; i < a.size(); ++i) {
    if (!pivots.keep(diagonal[i], a.magnitudes[i], a.rounding)) idle.push_back(i);
  }
  pivots.least = a.joined.comm().min(pivots.least);
  pivots.has_dropped = a.joined.comm().total(pivots.has_dropped ? 1 : 0) > 0;
  return idle;
}

/// Builds a V-cycle from its finest level down.
struct Descent {
  /// `nodes_above` is the size of the level that `a` was coarsened from.
  LinearOperator inverse(const Assembled& a, int cycles, double nodes_above) {
    const std::int64_t unknowns = a.joined.count_unknowns(a.size());
    // Aggregates stay within a rank, so with few entries on each they stop shrinking the level.
    const bool is_stalled = static_cast<double>(unknowns) > 0.6 * a.part.height * nodes_above;
    if (!a.is_alone() && (unknowns <= most_gathered(a) || is_stalled)) return gathered(a, cycles);
    levels.push_back({levels.empty() ? 1 : 0, unknowns});
    return unknowns > most_inverted(a) ? iterated(a, cycles) : dense_inverse(a, pivots);
  }

  LinearOperator gathered(const Assembled& a, int cycles) {
    const Gathered all = gather(a);
    const LinearOperator collect = la::on_device(a.device, all.collect);
    const LinearOperator sum(
        a.device, collect.size(), collect.input_size(),
        [collect, comm = a.joined.comm()](const Memory& b, const Memory& whole) {
          collect.apply(b, whole);
          comm.sum(whole);
        });
    return (la::on_device(a.device, all.spread) * (inverse(all.whole, cycles, HUGE_VAL) * sum))
        .with_gather_scatter(a.joined);
  }

  LinearOperator iterated(const Assembled& a, int cycles) {
    const std::vector<double> diagonal = a.combined(diagonal_of(a.part));
    const std::vector<std::int32_t> idle = idle_entries(a, diagonal, pivots);
    const LinearOperator matrix = la::summed(la::on_device(a.device, a.part), a.joined, a.joined);
    const Smoother smoother(
        matrix.with_diagonal([diagonal](const Memory& to) { Buffer<double>(to).write(diagonal); }),
        idle);
    const int degree = 2;
    levels.back().smoothing_degree = degree;
    levels.back().largest_eigenvalue = smoother.largest_eigenvalue();
    const double nodes = static_cast<double>(levels.back().unknowns) / a.part.height;

    Coarsening next = coarsen(a);
    const GatherScatter& below = next.coarse.joined;
    const LinearOperator from_below =
        la::on_device(a.device, std::exchange(next.to_fine, {}))
            .with_gather_scatter(a.joined, below)
            .with_transpose(la::summed(la::on_device(a.device, std::exchange(next.to_coarse, {})),
                                       below, a.joined));
    // Errors add up from level to level, so one that is much cheaper is visited twice. For a scalar
    // problem, every second level is enough.
    const double nodes_below =
        static_cast<double>(below.count_unknowns(next.coarse.size())) / next.coarse.part.height;
    LinearOperator cycle = smoother.cycle(
        degree, from_below,
        inverse(next.coarse, (cycles == 1 || !a.is_scalar()) && nodes > 5 * nodes_below ? 2 : 1,
                nodes));
    // A second residual would lose the energy of a part that nearly floats.
    if (cycles == 1 || pivots.least < 1e-12) return cycle;
    return Smoother(matrix, idle, {.has_jacobi = false, .more = cycle, .is_cycle = true})
        .steps(cycles);
  }

  std::vector<Multigrid::Summary> levels;
  Pivots pivots;
};

}  // namespace

CoarseSolve embedded_coarse_solve(const Assembled& a, int cycles) {
  Descent descent;
  LinearOperator map = descent.inverse(a, cycles, HUGE_VAL);
  return {std::move(map), descent.levels, descent.pivots};
}

}  // namespace kiln::solvers
