#include "solvers/equations/plan.hpp"

#include <array>
#include <cmath>

#include "solvers/equations/scaling.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

using fe::Solver;

/// Numbers of unknowns, by the mesh's dimension.
using Limits = std::array<std::int64_t, 4>;
constexpr Limits against_multigrid{INT32_MAX, INT32_MAX, 20'000, 3'000};
constexpr Limits against_others{INT32_MAX, INT32_MAX, 200'000, 10'000};
constexpr Limits as_last_resort{INT32_MAX, INT32_MAX, 3'000'000, 150'000};

bool is_within(const Limits& limits, const System& system) {
  return system.space().size() <= limits.at(system.space().mesh().dimension());
}

/// About what a factorisation costs, in iterations with multigrid.
std::int64_t cost_of_direct(const System& system) {
  const auto size = static_cast<double>(system.space().size());
  const double cost = system.space().mesh().dimension() < 3 ? std::sqrt(size) / 2 : size / 30;
  return std::max<std::int64_t>(300, std::llround(cost));
}

/// For one field, from the form as it is or from its definite terms.
Attempt elliptic(Solver solver, const System& system, double sign, bool takes_definite_terms) {
  const auto make = [=] {
    if (!takes_definite_terms && sign > 0) return elliptic_inverse(system);
    const System positive =
        system.with(takes_definite_terms ? definite_terms(system, sign) : -system.form());
    return owning(positive, elliptic_inverse(positive));
  };
  return {.solver = solver, .make = make, .sign = sign};
}

Attempt downwind(const System& system) {
  return {.make = [=] { return downwind_inverse(system); }};
}

Attempt by_blocks(Solver solver, const System& system, bool follows_wind) {
  const Style style{.is_definite = solver != Solver::gmres, .follows_wind = follows_wind};
  return {.solver = solver, .make = [=] { return block_inverse(system, style); }};
}

std::vector<Attempt> for_one_field(const System& system, Solver solver, bool is_symmetric) {
  const double sign = Survey(system).sign();
  if (solver == Solver::cg) return {elliptic(solver, system, sign, !is_symmetric)};
  if (solver == Solver::minres) return {elliptic(solver, system, sign, true)};
  if (is_symmetric) {
    if (solver == Solver::gmres) return {elliptic(solver, system, sign, true)};
    return {elliptic(Solver::cg, system, sign, false),
            elliptic(Solver::minres, system, sign, true)};
  }
  const double skewness = skewness_of(system);
  const Attempt calm = elliptic(Solver::gmres, system, sign, true);
  if (!std::isfinite(skewness)) return {downwind(system)};
  if (skewness > 15) return {downwind(system), calm};
  return {calm, downwind(system)};
}

std::vector<Attempt> for_fields(const System& system, Solver solver, bool is_symmetric) {
  if (solver == Solver::cg || solver == Solver::minres) return {by_blocks(solver, system, false)};
  const Attempt calm = by_blocks(Solver::gmres, system, false);
  double skewness = 0;
  for (int f = 0; f < system.field_count() && !is_symmetric; ++f) {
    skewness = std::max(skewness, skewness_of(system.field(f)));
  }
  if (is_symmetric) return {calm, downwind(system)};
  const Attempt windy = by_blocks(Solver::gmres, system, true);
  if (skewness > 15) return {windy, downwind(system), calm};
  return {calm, windy, downwind(system)};
}

/// Those that make no factors of the whole.
std::vector<Attempt> iterative(const System& system, const fe::SolverOptions& options) {
  const bool is_symmetric = system.matrix().is_symmetric();
  const System model =
      options.preconditioner_form ? system.with(*options.preconditioner_form) : system;
  std::vector<Attempt> attempts = model.field_count() == 1
                                      ? for_one_field(model, options.solver, is_symmetric)
                                      : for_fields(model, options.solver, is_symmetric);
  if (options.preconditioner != fe::Preconditioning::automatic) {
    if (attempts.front().solver == Solver::gmres) attempts.resize(1);
    const auto make =
        options.preconditioner == fe::Preconditioning::jacobi ? jacobi_inverse : no_inverse;
    for (Attempt& attempt : attempts) attempt.make = [=] { return make(model); };
  }
  for (Attempt& attempt : attempts) {
    if (attempt.solver == Solver::gmres && &attempt != &attempts.back()) attempt.patience = 400;
    if (!options.preconditioner_form) continue;
    attempt.sign = Survey(system).sign();
    attempt.make = [model, make = attempt.make] {
      model.update();
      return owning(model, make());
    };
  }
  // If all give up, the best gets as long as it needs.
  if (attempts.front().patience < INT64_MAX) {
    attempts.back().patience = attempts.front().patience;
    attempts.push_back(attempts.front());
    attempts.back().patience = INT64_MAX;
  }
  return attempts;
}

}  // namespace

bool prefers_direct(const System& system, bool is_hard) {
  return is_within(is_hard ? against_others : against_multigrid, system);
}

std::vector<Attempt> plan(const System& system, const fe::SolverOptions& options,
                          const std::function<std::vector<std::int32_t>()>& pins) {
  const bool is_symmetric = system.matrix().is_symmetric();
  std::vector<Attempt> direct;
  for (const Factorisation kind :
       {is_symmetric ? Factorisation::ldlt : Factorisation::lu, Factorisation::pivoted_lu}) {
    direct.push_back({Solver::direct, [=] { return factorised_inverse(system, kind, pins); }, 40});
  }
  if (options.solver == Solver::direct) return direct;

  std::vector<Attempt> attempts = iterative(system, options);
  const bool is_free = options.solver == Solver::automatic &&
                       options.preconditioner == fe::Preconditioning::automatic;
  if (!is_free || !is_within(as_last_resort, system)) return attempts;

  const bool is_hard = !is_symmetric || system.field_count() > 1 || system.layout().map->has_rows();
  const bool is_mass = is_symmetric && system.field_count() == 1 && is_mass_like(system.form());
  const bool is_first = !is_mass && !options.preconditioner_form && prefers_direct(system, is_hard);
  if (attempts.front().solver == Solver::gmres && attempts.size() > 1) attempts.pop_back();
  for (Attempt& attempt : attempts)
    attempt.patience = std::min(attempt.patience, cost_of_direct(system));
  const std::size_t place = is_first ? 0 : prefers_direct(system, true) ? 1 : attempts.size();
  attempts.insert(attempts.begin() + static_cast<std::ptrdiff_t>(place), direct.begin(),
                  direct.end());
  return attempts;
}

void check_options(const fe::SolverOptions& options) {
  require(options.rtol >= 0 && options.rtol < 1 && options.atol >= 0,
          "rtol must be from 0 to below 1, and atol not negative, but they are {} and {}",
          options.rtol, options.atol);
  require(options.max_iterations >= 0 && options.max_newton_iterations >= 0,
          "the iteration limits must not be negative, but are {} and {}", options.max_iterations,
          options.max_newton_iterations);
}

}  // namespace kiln::solvers
