#pragma once
#include <functional>
#include <span>
#include <vector>

#include "kiln/krylov.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln::solvers {

/// m x = value a x on the free entries, for symmetric operators of which `a` is positive definite.
struct Pencil {
  LinearOperator a, m;
  std::span<const std::int32_t> fixed;
  LinearOperator preconditioner;  ///< For `a`.
  /// Takes a vector, in place, into the invariant subspace in which to look.
  std::function<void(const Memory&)> project;
};

struct RitzPairs {
  /// Its residual estimates the worst relative error of the values.
  SolveResult result;
  std::vector<double> values;   ///< Decreasing. They are too few if the subspace is too small.
  std::vector<Memory> vectors;  ///< With x' a x = 1.
};

/// The greatest values, by Knyazev's LOBPCG. Collective.
[[nodiscard]] RitzPairs lobpcg(const Pencil& pencil, int count, const SolveOptions& options);

}  // namespace kiln::solvers
