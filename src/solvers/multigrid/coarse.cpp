#include "solvers/multigrid/coarse.hpp"

#include <cmath>
#include <optional>

#include "la/device_sparse.hpp"
#include "solvers/flexible_cg.hpp"
#include "solvers/multigrid/aggregation.hpp"
#include "solvers/multigrid/smoother.hpp"

namespace kiln::solvers {
namespace {

/// The most entries that are inverted, and the most that every rank works on rather than talk.
constexpr std::int64_t most_inverted = 200;
constexpr std::int64_t most_gathered = 1000;
constexpr int smoothing_degree = 2;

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
class Hierarchy {
 public:
  Hierarchy(const Device& device, CoarseSolve& solve) : upload_(device), solve_(solve) {}

  /// `unknowns_above` is the size of the level that `a` was coarsened from.
  LinearOperator::Apply inverse(const Assembled& a, int iterations, double unknowns_above) {
    const std::int64_t unknowns = a.joined.count_unknowns(a.size());
    // Aggregates stay within a rank, so with few entries on each they stop shrinking the level.
    const bool is_stalled = static_cast<double>(unknowns) > 0.6 * unknowns_above;
    if (!a.is_alone() && (unknowns <= most_gathered || is_stalled)) {
      return gathered(a, iterations);
    }
    solve_.levels.push_back({solve_.levels.empty() ? 1 : 0, unknowns});
    if (unknowns > most_inverted) return iterated(a, iterations);
    const Sparse root = inverse_root(a, solve_.pivots);
    return [first = upload_(transposed(root)), second = upload_(root),
            between = a.device.allocate<double>(a.size())](const Memory& b, const Memory& x) {
      first(b, between);
      second(between, x);
    };
  }

 private:
  LinearOperator::Apply gathered(const Assembled& a, int iterations) {
    const Gathered all = gather(a);
    return
        [comm = a.joined.comm(), collect = upload_(all.collect), spread = upload_(all.spread),
         whole = inverse(all.whole, iterations, HUGE_VAL),
         whole_b = a.device.allocate<double>(all.whole.size()),
         whole_x = a.device.allocate<double>(all.whole.size())](const Memory& b, const Memory& x) {
          collect(b, whole_b);
          comm.sum(whole_b);
          whole(whole_b, whole_x);
          spread(whole_x, x);
        };
  }

  LinearOperator::Apply iterated(const Assembled& a, int iterations) {
    const std::vector<double> own_diagonal = diagonal_of(a.part);
    const std::vector<double> diagonal = a.combined(own_diagonal);
    const std::vector<std::int32_t> idle = idle_entries(a, diagonal, solve_.pivots);
    const auto multiply = [part = upload_(a.part), joined = a.joined](const Memory& x,
                                                                      const Memory& y) {
      part(x, y);
      joined.sum(y);
    };
    const LinearOperator matrix =
        LinearOperator(a.device, a.size(), multiply).with_gather_scatter(a.joined);
    if (!kernels_) kernels_.emplace(a.device, Precision::fp64);
    const Smoother smoother(*kernels_, matrix.with_diagonal([diagonal](const Memory& to) {
      Buffer<double>(to).write(diagonal);
    }),
                            idle);
    solve_.levels.back().smoothing_degree = smoothing_degree;
    solve_.levels.back().largest_eigenvalue = smoother.largest_eigenvalue();

    LinearOperator::Apply cycle = [smoother, correct = correction(a)](const Memory& b,
                                                                      const Memory& x) {
      smoother.cycle(smoothing_degree, b, x, correct);
    };
    // The matrix's product would lose the energy of a part that nearly floats.
    if (iterations == 1 || solve_.pivots.least < 1e-12) return cycle;
    const auto cg =
        std::make_shared<FlexibleCg>(matrix, idle, LinearOperator(a.device, a.size(), cycle));
    return
        [cg, iterations](const Memory& b, const Memory& x) { cg->approximate(b, x, iterations); };
  }

  LinearOperator::Apply correction(const Assembled& a) {
    const auto unknowns = static_cast<double>(solve_.levels.back().unknowns);
    const Coarsening next = coarsen(a);
    const Assembled& coarse = next.coarse;
    return [to_coarse = upload_(next.to_coarse), add_to_fine = upload_(next.to_fine, true),
            fine_joined = a.joined, joined = coarse.joined, solve = inverse(coarse, 1, unknowns),
            b = a.device.allocate<double>(coarse.size()),
            x = a.device.allocate<double>(coarse.size())](const Memory& r, const Memory& y) {
      fine_joined.clear_copies(r);
      to_coarse(r, b);
      joined.sum(b);
      solve(b, x);
      add_to_fine(x, y);
    };
  }

  la::SparseUploader upload_;
  std::optional<SmootherKernels> kernels_;
  CoarseSolve& solve_;
};

}  // namespace

CoarseSolve embedded_coarse_solve(const Assembled& a, int iterations) {
  CoarseSolve solve;
  solve.apply = Hierarchy(a.device, solve).inverse(a, iterations, HUGE_VAL);
  return solve;
}

}  // namespace kiln::solvers
