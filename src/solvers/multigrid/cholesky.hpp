#pragma once
#include "solvers/multigrid/sparse.hpp"

namespace kiln::solvers {

struct DenseInverse {
  Sparse matrix;
  /// The least pivot that was kept, over its entry's magnitude. It is small if a part of the mesh
  /// nearly floats.
  double least_pivot = 1;
};

/// Inverts a small symmetric matrix by Cholesky's method. Pivots that are rounding errors beside
/// `magnitudes` are dropped, so for a singular matrix the result solves consistent systems.
[[nodiscard]] DenseInverse dense_inverse(const Sparse& a, std::span<const double> magnitudes);

}  // namespace kiln::solvers
