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
[[nodiscard]] Layout layout_of(const GatherScatter& joined, std::size_t vector_size);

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

/// A square operator on the owned unknowns, in host memory. Each fixed one has the identity's row
/// and column. All calls are collective, and for one thread at a time.
class OwnedOperator {
 public:
  explicit OwnedOperator(const LinearOperator& a, std::span<const std::int32_t> fixed = {});

  [[nodiscard]] const Layout& layout() const noexcept { return layout_; }
  [[nodiscard]] const LinearOperator& whole() const noexcept { return a_; }

  void apply(std::span<const double> x, std::span<double> y) const;
  void diagonal(std::span<double> result) const;

  /// From a vector of the operator to the owned unknowns, and back to all their copies.
  void take(const Memory& vector, std::span<double> owned) const;
  void put(std::span<const double> owned, const Memory& vector) const;

 private:
  LinearOperator a_;
  Layout layout_;
  std::vector<std::int32_t> fixed_;  ///< Among the owned.
  Memory x_, y_;
};

}  // namespace kiln::fe
