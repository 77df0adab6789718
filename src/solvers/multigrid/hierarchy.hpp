#pragma once
#include <map>

#include "solvers/multigrid/coarse.hpp"
#include "solvers/multigrid/cycle.hpp"
#include "solvers/multigrid/interpolation.hpp"
#include "solvers/multigrid/plan.hpp"

namespace kiln::solvers {

/// Throws unless the options suit a problem of this order. Gives the orders from it down to 1.
[[nodiscard]] std::vector<int> falling_orders(int order, bool is_tensor,
                                              const MultigridOptions& options);

/// Aggregation, or what the options name in its place. `exact` is the matrix as an operator, if
/// there is one. Collective.
[[nodiscard]] CoarseSolve coarse_solve(Assembled matrix, const MultigridOptions& options,
                                       int dimension,
                                       const std::optional<LinearOperator>& exact = {});

/// Chooses the smoothers for the rungs of a ladder, and stacks them into a cycle. From one cycle to
/// the next it keeps what does not depend on the problem's values.
class Hierarchy {
 public:
  Hierarchy(Ladder ladder, MultigridOptions options)
      : ladder_(std::move(ladder)), options_(std::move(options)) {}

  /// Collective.
  [[nodiscard]] Cycle operator()();

 private:
  /// Nothing, if the levels are in FP32 and their numbers do not fit it.
  [[nodiscard]] std::optional<Cycle> stack(const CoarseSolve& bottom, const Rung& lowest,
                                           const Plan& plan, Precision precision);

  Ladder ladder_;
  MultigridOptions options_;
  bool is_first_ = true;
  /// By the finer rung's index, precision, and the decay of the modal levels.
  std::map<std::tuple<int, Precision, double>, LinearOperator> transfers_;
};

}  // namespace kiln::solvers
