#pragma once
#include "solvers/multigrid/assembled.hpp"

namespace kiln::solvers {

/// Of the Jacobi step that smooths the aggregates.
constexpr double damping = 0.8;

/// Smoothed aggregates: a weight for each node and each aggregate that reaches it.
struct Weights {
  /// Nodes that are joined have the same row. A row sums to 1, or to less beside a node that is in
  /// no aggregate.
  Sparse of_nodes;
  /// A number for each aggregate that is the same on all ranks. This rank made the first ones.
  std::vector<std::int64_t> labels;
  std::size_t own_count = 0;
  /// For each node, the sum of its strong couplings.
  std::vector<double> pulls;
};

/// Follows the strong couplings of a scalar matrix. Collective.
[[nodiscard]] Weights aggregate(const Assembled& a);

}  // namespace kiln::solvers
