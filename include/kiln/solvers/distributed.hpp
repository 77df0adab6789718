#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/fem/assemble.hpp"
#include "kiln/fem/constraints.hpp"

// Vectors and matrices as libraries such as PETSc spread them: each unknown once, on its owner.
namespace kiln::fe {

struct Layout {
  std::int64_t size = 0;   ///< The unknowns on all ranks.
  std::int64_t first = 0;  ///< The number of this rank's first.
  /// The entry of this rank's vector for each unknown from `first` on.
  std::vector<std::int32_t> owned;
  std::vector<std::int64_t> numbers;  ///< For each entry of this rank's vector.
};

/// Collective.
[[nodiscard]] Layout layout_of(const FunctionSpace& space);

/// This rank's rows, compressed, with the numbers of their columns in increasing order.
struct OwnedRows {
  std::vector<std::int64_t> starts{0};
  std::vector<std::int64_t> columns;
  std::vector<double> values;
};

/// Collective.
[[nodiscard]] OwnedRows owned_rows(const Matrix& a);
/// In the nodes' axes, and with the identity's row and column for each fixed unknown.
[[nodiscard]] OwnedRows owned_rows(const Matrix& a, const Constraints& constraints);

}  // namespace kiln::fe
