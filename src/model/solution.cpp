// In a good conductor or behind a stiff film, a flux is a large number times a difference that lies
// below the last digit of u. So the residual is computed once, when u is nearly right, and then
// carried through each correction. It keeps the digits that u drops, and its own rounding error
// acts as a tiny change to the data, which the corrections answer like any other.
#include "model/solution.hpp"

#include <algorithm>
#include <cfloat>
#include <chrono>
#include <cmath>

namespace kiln::model {
namespace {

using fe::Flux;
using Vector = Passes::Vector;

/// A flux is reported if its error is within this share of the largest.
constexpr double few_digits = 1e-3;
constexpr int most_corrections = 8;

class Search {
 public:
  Search(const Model& model, const Held& held, const System& system, const FluxMeter& meter,
         double volume, const SolveOptions& options)
      : model_(model),
        held_(held),
        system_(system),
        measure_fluxes_(meter),
        volume_(volume),
        options_(options),
        space_(model.space),
        passes_(model.passes),
        comm_(model.mesh.comm()),
        x_(passes_.constant(0)),
        roles_(space_.device().upload(
            la::roles_of(space_.gather_scatter(), space_.vector_size(), held.constraints.fixed()))),
        unknowns_(static_cast<double>(space_.size())),
        tolerance_(
            std::max(options.rtol, std::clamp(std::sqrt(options.rtol), 1e-8, few_digits / 4))) {}

  Solution run() && {
    State iterate = first_solve();
    Fluxes fluxes = measure_fluxes_(iterate);
    if (solution_.result) {
      measure_conductances();
      const std::int64_t first_iterations = solution_.result.iterations;
      const double lost =
          DBL_EPSILON * (has_films() ? sum_of_magnitudes(iterate.inner) : iterate.imbalance);
      correct(iterate, fluxes, weakest_ < 1e-3 * strongest_);
      solution_.flux_error = depends_on_u(fluxes) ? iterate.imbalance + lost : 0;
      if (solution_.result && solution_.flux_error > 2 * std::max(tolerance_, few_digits) *
                                                         flux_scale(fluxes, iterate.extent)) {
        solution_.result.status = SolveStatus::stagnated;
      }
      const bool is_delicate = solution_.result.iterations > first_iterations ||
                               std::abs(held_.datum) > 1e6 * iterate.extent.range;
      if (solution_.result && is_delicate && depends_on_u(fluxes))
        add_rounding_error(iterate, fluxes);
    }
    solution_.fluxes = std::move(fluxes.groups);
    solution_.u = iterate.v;
    if (held_.datum != 0) {
      passes_.add(0, {}, solution_.u, held_.datum);
      passes_.put(held_.given, held_.nodes, solution_.u);
    }
    model_.floating.remove_means(solution_.u);
    return std::move(solution_);
  }

 private:
  struct Extent {
    double range, magnitude;
  };
  /// An iterate, with what is asked of it again and again.
  struct State : Iterate {
    Extent extent{};
    double imbalance =
        0;  ///< The heat that the free nodes do not account for. No flux is off by much more.
  };

  [[nodiscard]] Extent extent(const Vector& v) const {
    const auto [least, greatest] = passes_.extremes(v);
    return {greatest - least, std::max(-least, greatest)};
  }

  [[nodiscard]] static bool depends_on_u(const Fluxes& fluxes) {
    return !std::ranges::all_of(fluxes.groups, &Flux::is_given);
  }

  [[nodiscard]] bool has_films() const { return system_.film.has_value(); }

  /// Adds `factor` times the product of `a` and `x_` to y.
  void add_product(double factor, const Operator& a, const Vector& y) const {
    const Vector product = space_.device().allocate<double>(space_.vector_size());
    a.apply(x_, product);
    passes_.add(factor, product, y);
  }

  /// Adds `x_` to the iterate.
  void advance(State& iterate) const {
    add_product(-1, system_.inner, iterate.inner);
    if (system_.film) add_product(-1, *system_.film, iterate.film);
    if (!iterate.v.has_device()) iterate.v = passes_.constant(0);
    passes_.add(1, x_, iterate.v);
    iterate.extent = extent(iterate.v);
    iterate.imbalance = sum_of_magnitudes(residual_of(iterate));
  }

  [[nodiscard]] Vector residual_of(const Iterate& iterate) const {
    return passes_.joined(iterate.inner, iterate.film);
  }

  SolveResult timed_solve(const Buffer<double>& b, const SolveOptions& options) {
    const auto start = std::chrono::steady_clock::now();
    const SolveResult result = system_.solver.solve(b, x_, options);
    solution_.solver_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    return result;
  }

  State first_solve() {
    std::vector<double> start = held_.given;
    for (double& value : start) value -= held_.datum;
    passes_.put(start, held_.nodes, x_);
    State iterate{{{}, system_.load, system_.film_load}};
    solution_.result = timed_solve(residual_of(iterate), options_);
    advance(iterate);
    return iterate;
  }

  [[nodiscard]] double sum_of_magnitudes(const Vector& values) const {
    return passes_.sums(values, roles_).magnitudes;
  }

  /// The flux for a unit of u across the whole mesh, in its poorest and its best conductor. With no
  /// node fixed, the hold of the films and the reaction on a constant may be weaker still.
  void measure_conductances() {
    const double length = std::pow(volume_, 1 - 2.0 / model_.mesh.dimension());
    const auto [least, greatest] = model_.diffusivity.extremes();
    weakest_ = least * length;
    strongest_ = greatest * length;
    if (comm_.total(std::ssize(held_.given)) > 0) return;
    x_.copy_from(passes_.constant(1));
    const Vector holds = passes_.constant(0);
    add_product(1, system_.inner, holds);
    if (system_.film) add_product(1, *system_.film, holds);
    weakest_ = std::min(weakest_, std::abs(passes_.sums(holds, roles_).values));
  }

  /// What a flux's error is measured against: the largest, unless all are zero by symmetry or
  /// because u is constant.
  [[nodiscard]] double flux_scale(const Fluxes& fluxes, const Extent& v) const {
    double scale = std::max(1e-2 * fluxes.traffic, 1e-9 * weakest_ * v.magnitude);
    for (const Flux& flux : fluxes.groups)
      scale = std::max(scale, std::abs(flux.value.value_or(0)));
    return scale;
  }

  /// Goes on until the fluxes can bear the imbalance and, if `doubts_u`, until u can too: all of it
  /// may have to leave through the poorest conductor.
  void correct(State& iterate, Fluxes& fluxes, bool doubts_u) {
    SolveResult& result = solution_.result;
    const double root_of_count = std::sqrt(unknowns_);
    // A solution of zero gives nothing to measure against, and would be refined for ever.
    const double least = DBL_EPSILON * DBL_EPSILON * iterate.imbalance;
    for (int count = 0; result; ++count) {
      const Extent v = iterate.extent;
      const double negligible = tolerance_ * v.range + 16 * DBL_EPSILON * v.magnitude;
      const double bearable =
          std::min(depends_on_u(fluxes) ? tolerance_ * flux_scale(fluxes, v) : HUGE_VAL,
                   doubts_u ? weakest_ * negligible : HUGE_VAL);
      if (iterate.imbalance <= std::max(bearable, least)) return;
      if (count == most_corrections) {
        result.status = SolveStatus::stagnated;
        return;
      }
      const auto progress = [&](SolveResult state) {
        state.iterations += result.iterations;
        state.initial_residual = result.initial_residual;
        if (options_.progress) options_.progress(state);
      };
      x_.zero();
      const SolveResult run = timed_solve(
          residual_of(iterate),
          {1e-12, options_.max_iterations - result.iterations, progress,
           std::min(0.5 * bearable / root_of_count, options_.rtol * result.initial_residual)});
      result = {run.status, result.iterations + run.iterations, result.initial_residual,
                run.residual};
      doubts_u = doubts_u && extent(x_).magnitude > negligible;
      advance(iterate);
      fluxes = measure_fluxes_(iterate);
    }
  }

  /// Moves the value that each group of faces holds u to, and that the reaction does, by as much as
  /// rounding may have. Errors in the gradient of a constant add up along the mesh.
  void shake(State& iterate) const {
    const auto is_formula = [](const Wall& wall) {
      return wall.kind != fe::Condition::Kind::neumann && wall.has_formula();
    };
    const double inexact =
        std::ranges::any_of(model_.walls, is_formula) ? std::abs(held_.datum) : 0;
    const double across = std::pow(unknowns_, 1.0 / model_.mesh.dimension());
    const std::vector<double> v = iterate.v.download();
    std::vector<double> moves(v.size());
    double angle = 0;
    for (const FaceGroup& group : model_.mesh.face_groups()) {
      constexpr double golden_angle = 2.4;
      const double share = 1 + std::cos(angle += golden_angle);
      for (const Face face : group.faces) {
        for (const std::int32_t node : model_.nodes_on(model_.mesh.dimension() - 1, face)) {
          moves[node] = std::max(moves[node],
                                 2 * DBL_EPSILON * share * (inexact + across * std::abs(v[node])));
        }
      }
    }
    model_.combine(moves, Comm::Op::max);
    x_.write(moves);
    const std::vector<double> held_moves = passes_.pick(x_, held_.nodes);
    if (system_.film) add_product(1, *system_.film, iterate.film);
    if (!model_.reaction.is_zero()) {
      x_.copy_from(
          passes_.constant(DBL_EPSILON * (std::abs(held_.datum) + iterate.extent.magnitude)));
      add_product(1, system_.inner, iterate.inner);
    }
    x_.zero();
    passes_.put(held_moves, held_.nodes, x_);
    advance(iterate);
  }

  /// Solves again with shaken data, and withholds a flux that moves too far, as between two
  /// contacts on one good conductor. Fluxes that are all zero, to within a negligible error, are
  /// given as that. It uses up the iterate's residual.
  void add_rounding_error(State iterate, Fluxes& fluxes) {
    const Extent v = iterate.extent;
    const double allowed = std::max(tolerance_, few_digits) * flux_scale(fluxes, v);
    const double negligible = 1e-12 * weakest_ * (std::abs(held_.datum) + v.magnitude);
    const double residual = solution_.result.residual;
    const Vector kept = std::exchange(iterate.v, passes_.constant(0));
    iterate.v.copy_from(kept);
    shake(iterate);
    Fluxes shaken = measure_fluxes_(iterate);
    correct(iterate, shaken, false);
    solution_.result.residual = residual;
    std::vector<double> errors;
    bool are_zero = true;
    for (const Flux& flux : fluxes.groups) {
      const double value = flux.value.value_or(0);
      errors.push_back(std::abs(value - shaken.groups[errors.size()].value.value_or(0)));
      are_zero = are_zero && errors.back() <= negligible && std::abs(value) <= 10 * errors.back();
      solution_.flux_error = std::max(solution_.flux_error, errors.back());
    }
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (errors[i] > allowed)
        fluxes.groups[i].value = are_zero ? std::optional(0.0) : std::nullopt;
    }
  }

  const Model& model_;
  const Held& held_;
  const System& system_;
  const FluxMeter& measure_fluxes_;
  double volume_;
  const SolveOptions& options_;
  const fe::FunctionSpace& space_;
  const Passes& passes_;
  Comm comm_;
  Vector x_;
  Buffer<unsigned char> roles_;
  double unknowns_;
  double tolerance_;  ///< For the imbalance, which is a bound and so can be looser than `rtol`.
  double weakest_ = 0, strongest_ = 0;
  Solution solution_;
};

}  // namespace

Solution find_solution(const Model& model, const Held& held, const System& system,
                       const FluxMeter& meter, double volume, const SolveOptions& options) {
  return Search(model, held, system, meter, volume, options).run();
}

}  // namespace kiln::model
