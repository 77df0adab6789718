#pragma once
#include "solvers/equations/inverse.hpp"

namespace kiln::solvers {

/// One way to solve a system.
struct Attempt {
  fe::Solver solver = fe::Solver::gmres;  ///< `direct` refines by GMRES.
  std::function<Inverse()> make;
  /// The iterations after which the next attempt is the better bet.
  std::int64_t patience = INT64_MAX;
  double sign = 1;  ///< Of the operator, for conjugate gradients.
};

/// The most unknowns at which a direct solver is the fastest: against multigrid alone, and against
/// the methods for harder problems.
[[nodiscard]] bool prefers_direct(const System& system, bool is_hard);

/// The ways to try, in order. They follow from the form, its size and the options, and never from
/// the clock. `pins` is as for `factorised_inverse`.
[[nodiscard]] std::vector<Attempt> plan(const System& system, const fe::SolverOptions& options,
                                        const std::function<std::vector<std::int32_t>()>& pins);

/// Throws if one is out of range.
void check_options(const fe::SolverOptions& options);

}  // namespace kiln::solvers
