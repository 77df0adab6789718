// A sweep maps the flux x to K x + b, so the solution has (1 - K) x = b. GMRES works on fluxes over
// a scale, which closes in on their size in each zone and group.
#include "transport/convergence.hpp"

#include <algorithm>
#include <limits>

#include "embedded/apps.hpp"
#include "kiln/gmres.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/vectors.hpp"

namespace kiln::transport {
namespace {

constexpr int plain_sweeps = 10;
constexpr int most_sweeps_in_round = 1000;
constexpr int most_stalls = 4;
/// The least and the most that a round is asked to leave of its residual.
constexpr double least_share = 1e-4, most_share = 0.3;
/// Smaller fluxes count as zero.
constexpr double least_flux = 1e-280;
/// With a residual below this share of the flux, the flux can serve as a scale.
constexpr double settled_residual = 1e-3;
/// How far a probe's source may be from 1.
constexpr double probe_residual = 0.25;

struct OutOfSweeps : std::exception {};

/// Counts the sweeps, and throws rather than pass the last.
class Sweeps {
 public:
  Sweeps(const Solver& solver, int most, Timers& timers, Observer observer)
      : solver_(solver), most_(most), timers_(timers), observer_(std::move(observer)) {}

  double with_source() {
    start();
    const double count = solver_.iterate(timers_);
    finish(count);
    return count;
  }
  void without_source() {
    start();
    solver_.sweep(timers_, false);
    finish(std::nullopt);
  }
  [[nodiscard]] int done() const { return done_; }

 private:
  void start() {
    if (done_ == most_) throw OutOfSweeps();
    ++done_;
  }
  void finish(std::optional<double> count) const {
    timers_.collect();
    observer_(count);
  }

  const Solver& solver_;
  int most_;
  int done_ = 0;
  Timers& timers_;
  Observer observer_;
};

/// The most vectors that GMRES should keep, out of half the memory that the solver leaves.
int restart_length(const Solver& solver) {
  constexpr double least = 10, most = 100, other_vectors = 10, ample_bytes = 1e9;
  const Comm& comm = solver.comm();
  const Device device = solver.moments().values.device();
  const auto vector = static_cast<double>(solver.moments().values.size_bytes());
  const double fluxes = solver.flux_bytes();
  require_memory(device, fluxes + (least + other_vectors) * vector,
                 "the fluxes and the vectors of GMRES");
  const double neighbours = comm.max(comm.local_rank() + 1);
  const double spare = static_cast<double>(device.info().memory_bytes) / neighbours - fluxes;
  const double bytes = std::min(spare / 2, std::max(3 * fluxes, ample_bytes));
  return static_cast<int>(comm.min(std::clamp(bytes / vector - other_vectors, least, most)));
}

double relative_change(double before, double after) {
  return before == after ? 0
                         : std::abs(after - before) / std::max(std::abs(before), std::abs(after));
}

class Accelerator {
 public:
  Accelerator(const Solver& solver, Sweeps& sweeps)
      : solver_(solver),
        sweeps_(sweeps),
        flux_(solver.moments().values),
        vectors_(flux_.device()),
        gmres_(scaled_operator(), {}, Preconditioner::none, restart_length(solver)),
        unit_source_(solver.isotropic([](const Material&, int) { return true; })) {
    for (Buffer<double>* vector : {&x_, &sizes_, &scale_, &residual_, &step_, &ones_}) {
      *vector = flux_.device().allocate<double>(flux_.size());
      vector->zero();
    }
    set_scale(1, 0);
    ones_.copy_from(scale_);
  }

  void run(double tolerance, Result& result) {
    x_.copy_from(flux_);
    result.balance = solver_.balance();
    if (solver_.multiplies()) {
      // With a source everywhere, the equations have a positive solution unless the flux grows.
      const bool is_solved = std::isfinite(probe());
      if (!is_solved || extremes(step_, solver_.isotropic(multiplies), ones_).low < 0) {
        result.ending = is_solved ? Ending::supercritical : Ending::stalled;
        return;
      }
    }
    State state = evaluate(result);
    // Far from the source, the flux is still much too small to be the scale.
    set_scale(std::max(largest(sizes_, ones_, ones_), least_flux), 0);
    double gain = INFINITY;  // The error over the residual, at most.
    result.error = state.residual == 0 ? 0 : INFINITY;
    for (int stalls = 0; result.error > tolerance;) {
      if (stalls == most_stalls) {
        result.ending = Ending::stalled;
        return;
      }
      if (!std::isfinite(gain) && state.residual <= settled_residual) {
        set_scale(least_flux, 0);
        gain = probe();
        stalls += std::isfinite(gain) ? 0 : most_stalls;
        state = evaluate(result);
        result.error = gain * (state.residual + rounding);
        continue;
      }
      const double wanted =
          std::isfinite(gain) ? tolerance / gain : std::min(tolerance, settled_residual);
      const double share = stalls > 0 ? 0 : most_share * wanted / state.residual;
      const Round round = improve(state, std::clamp(share, least_share, most_share), result);
      stalls += round.has_stalled ? 1 : 0;
      if (round.change > 0.5) gain = INFINITY;  // The probe had another scale.
      // Tallies with terms that cancel, and fluxes that oscillate, can gain more than the probe.
      const double factor = std::max(gain, round.change / state.residual);
      // A residual of rounding errors has no pattern, and its effect is the change itself.
      const double unsolved = 10 * round.share * state.residual;
      result.error = factor * rounding +
                     std::min(factor * round.state.residual, round.change + factor * unsolved);
      state = round.state;
      if (state.residual == 0 && !std::isfinite(gain)) state.residual = rounding;
    }
    // Nothing enters from a vacuum, so such a solution is all oscillation.
    const bool is_unresolved =
        state.count < 0 || state.balance.leakage < -1e-3 * state.balance.source;
    result.ending = is_unresolved ? Ending::unresolved : Ending::converged;
    result.deepest_dip = -extremes(flux_, unit_source_, sizes_).low;
  }

 private:
  static constexpr double rounding = std::numeric_limits<double>::epsilon();

  struct Range {
    double low = 0, high = 0;
  };
  /// What a sweep with the source says of `x_`.
  struct State {
    double count = 0;
    Balance balance;
    double residual = 0;  ///< The largest, over the flux's size.
  };
  struct Round {
    State state;
    double share = 1;   ///< Of the residual, that GMRES left.
    double change = 0;  ///< The largest, of any flux or tally, as a share.
    bool has_stalled = false;
  };

  [[nodiscard]] Kernel kernel(std::string_view name) const {
    return flux_.device().build({"convergence.okl", embedded::convergence_okl}, name);
  }

  /// 1 - K, for fluxes over the scale.
  [[nodiscard]] LinearOperator scaled_operator() {
    LinearOperator local(flux_.device(), flux_.size(),
                         [this](const Memory& in, const Memory& out) { apply(in, out); });
    if (solver_.comm().size() == 1) return local;
    return local.with_gather_scatter({flux_.device(), solver_.comm(), flux_.size(), {}, {}});
  }

  void apply(const Memory& in, const Memory& out) {
    if (solver_.comm().max(vectors_.dot(in, in)) == 0) return out.zero();
    add_product_(flux_.size(), 0.0, in, scale_, flux_);
    sweeps_.without_source();
    scale_difference_(flux_.size(), flux_, 0.0, in, scale_, out);
    vectors_.scale(-1, out);
    vectors_.axpy(1, in, out);
  }

  /// Of a * b / c, over all ranks.
  [[nodiscard]] Range extremes(const Memory& a, const Memory& b, const Memory& c) const {
    const std::size_t chunk = std::max<std::size_t>(64, flux_.size() >> 16);
    const std::size_t chunks = (flux_.size() - 1) / chunk + 1;
    const auto found = flux_.device().allocate<double>(2 * chunks);
    extremes_(chunks, chunk, flux_.size(), least_flux, a, b, c, found);
    const auto [low, high] = std::ranges::minmax(found.download());
    return {solver_.comm().min(low), solver_.comm().max(high)};
  }

  [[nodiscard]] double largest(const Memory& a, const Memory& b, const Memory& c) const {
    const auto [low, high] = extremes(a, b, c);
    return std::max(-low, high);
  }

  /// The scale becomes the flux's size, but at least `least`, and the share `kept` of what it was.
  void set_scale(double least, double kept) const {
    lower_scale_(flux_.size(), kept, least, sizes_, scale_);
  }

  /// Leaves the swept flux in the solver.
  State evaluate(Result& result) {
    flux_.copy_from(x_);
    State state{sweeps_.with_source(), solver_.balance()};
    result.balance = state.balance;
    solver_.magnitude(magnitude_, sizes_);
    scale_difference_(flux_.size(), flux_, 1.0, x_, ones_, residual_);
    state.residual = largest(residual_, ones_, sizes_);
    return state;
  }

  /// Leaves the correction for `residual_` in `step_`, and returns the share that is left.
  double correct(double share) const {
    step_.zero();
    // The rounds judge the error themselves, and each further product would be a sweep.
    const double norm = std::sqrt(solver_.comm().sum(vectors_.dot(residual_, residual_)));
    const SolveResult solve =
        gmres_.solve(residual_, step_,
                     {.rtol = 0, .max_iterations = most_sweeps_in_round, .atol = share * norm});
    return solve.residual == 0 ? 0 : solve.residual / solve.initial_residual;
  }

  /// The 2-norm of the residual over the scale, which it leaves in `residual_`.
  [[nodiscard]] double scale_residual() const {
    scale_difference_(flux_.size(), flux_, 1.0, x_, scale_, residual_);
    return std::sqrt(solver_.comm().sum(vectors_.dot(residual_, residual_)));
  }

  Round improve(const State& before, double share, Result& result) {
    const double norm = scale_residual();
    Round round{.share = correct(share)};
    add_product_(flux_.size(), 1.0, step_, scale_, x_);
    const State& after = round.state = evaluate(result);
    round.change =
        std::max({largest(step_, scale_, sizes_), relative_change(before.count, after.count),
                  relative_change(before.balance.absorption, after.balance.absorption),
                  relative_change(before.balance.leakage, after.balance.leakage)});
    if (!(scale_residual() < norm / 2)) {
      // Rounding where the flux is large stops no progress where the scale has yet to fall.
      const bool has_fallen = after.residual <= 10 * largest(residual_, ones_, ones_);
      round.has_stalled = has_fallen || !(round.share < 0.5);
    }
    set_scale(least_flux, std::clamp(round.share, least_share, 1.0));
    return round;
  }

  /// Leaves in `step_` the flux that a source as large as the scale gives, over the scale. If K is
  /// positive, no residual of that size has a larger effect. Returns a bound on it, or infinity.
  double probe() {
    const auto sum = flux_.device().allocate<double>(flux_.size());
    sum.zero();
    residual_.copy_from(unit_source_);
    constexpr int most_rounds = 20;
    int rounds = 0;
    for (double left = 1; left > probe_residual; ++rounds) {
      if (rounds == most_rounds ||
          !(correct(std::clamp(0.1 * probe_residual / left, least_share, most_share)) < 0.5))
        return INFINITY;
      vectors_.axpy(1, step_, sum);
      apply(sum, residual_);
      vectors_.scale(-1, residual_);
      vectors_.axpy(1, unit_source_, residual_);
      left = largest(residual_, ones_, ones_);
    }
    step_.copy_from(sum);
    return largest(sum, ones_, ones_) / (1 - probe_residual);
  }

  const Solver& solver_;
  Sweeps& sweeps_;
  Buffer<double> flux_;  ///< The solver's, which each sweep overwrites.
  VectorKernels vectors_;
  Gmres gmres_;
  Kernel magnitude_ = kernel("magnitude");
  Kernel lower_scale_ = kernel("lower_scale");
  Kernel add_product_ = kernel("add_product");
  Kernel scale_difference_ = kernel("scale_difference");
  Kernel extremes_ = kernel("extremes");
  Buffer<double> unit_source_;  ///< 1 in the first moment.
  Buffer<double> x_, sizes_, scale_, residual_, step_, ones_;
};

}  // namespace

Result find_flux(Solver& solver, const Goal& goal, Timers& timers, const Observer& observer) {
  Sweeps sweeps(solver, goal.most_sweeps, timers, observer);
  Result result;
  if (goal.tolerance == 0) {
    while (sweeps.done() < goal.most_sweeps) sweeps.with_source();
    return {.sweeps = sweeps.done(), .balance = solver.balance()};
  }
  for (double count = 0; sweeps.done() < std::min(plain_sweeps, goal.most_sweeps);) {
    const double before = count;
    count = sweeps.with_source();
    if (count == before) break;
  }
  solver.end_block_jacobi();
  try {
    Accelerator(solver, sweeps).run(goal.tolerance, result);
  } catch (const OutOfSweeps&) {
    result.ending = Ending::out_of_sweeps;
  }
  result.sweeps = sweeps.done();
  return result;
}

}  // namespace kiln::transport
