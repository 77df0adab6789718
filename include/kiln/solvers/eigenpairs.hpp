#pragma once
#include <vector>

#include "kiln/solvers/solve.hpp"

namespace kiln::fe {

struct Eigenpairs {
  std::vector<double> values;       ///< In increasing order.
  std::vector<Function> functions;  ///< With m(u, u) = 1.
  Report report;
};

/// The lowest solutions of a(u, v) = value m(u, v), for symmetric forms of which m is positive. The
/// null space of a is left out: a free body's rigid motions, or the gradients of Maxwell's problem.
/// Conditions hold with zero for their value, and `rtol` bounds the values' relative error.
/// Collective; throws as `solve` does.
[[nodiscard]] Eigenpairs eigenpairs(const Form& a, const Form& m, int count,
                                    const Conditions& conditions = {},
                                    const SolverOptions& options = {});

}  // namespace kiln::fe
