#pragma once
#include "solvers/multigrid/stack.hpp"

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
  [[nodiscard]] CoarseSolve solve_lowest(const Rung& lowest, BlockSparse matrix,
                                         bool is_distorted) const;

  Ladder ladder_;
  MultigridOptions options_;
  bool is_first_ = true;
  /// The levels start in this, before it is known whether a part of the mesh nearly floats.
  Precision likely_ = options_.precision.value_or(Precision::fp32);
  std::shared_ptr<Transfers> transfers_ = std::make_shared<Transfers>();
};

}  // namespace kiln::solvers
