#pragma once
#include <algorithm>

#include "solvers/multigrid/assembled.hpp"

namespace kiln::solvers {

/// Each pivot is taken over its entry's magnitude.
struct Pivots {
  double least = 1;  ///< Of those kept. It is small if a part of the mesh nearly floats.
  bool has_dropped = false;

  /// Returns whether the pivot is more than rounding error.
  bool keep(double pivot, double magnitude, double rounding) {
    const bool is_kept = pivot > rounding * magnitude;
    if (is_kept) least = std::min(least, pivot / magnitude);
    has_dropped |= !is_kept && magnitude > 0;
    return is_kept;
  }
};

/// The inverse of a small matrix, by Gaussian elimination. It stays a product of two triangles, as
/// one matrix would lose all else beside the inverse of a tiny pivot. Pivots that are rounding
/// errors are dropped, so for a singular matrix it solves consistent systems.
[[nodiscard]] LinearOperator dense_inverse(const Assembled& a, Pivots& pivots);

}  // namespace kiln::solvers
