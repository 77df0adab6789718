#pragma once
#include <optional>
#include <span>

#include "solvers/multigrid/coarse.hpp"

namespace kiln::solvers {

/// A V-cycle on FP64 vectors, and its levels from the top down.
struct Cycle {
  LinearOperator map;
  std::vector<Multigrid::Summary> levels;
};

/// Stacks `levels`, from low order to high and of one precision, on the solver of order 1, whose
/// vectors are those of `lowest` and `joined`. A `degree` of 0 is chosen here. Gives nothing if the
/// levels are in FP32 and their numbers do not fit it. Collective.
[[nodiscard]] std::optional<Cycle> stack_levels(const CoarseSolve& coarse, const Space& lowest,
                                                const GatherScatter& joined,
                                                std::span<const MultigridLevel> levels, int degree);

}  // namespace kiln::solvers
