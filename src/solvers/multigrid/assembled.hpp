#pragma once
#include "kiln/multigrid.hpp"
#include "solvers/multigrid/sparse.hpp"

namespace kiln::solvers {

/// A symmetric matrix that is the sum of the ranks' parts. An entry that is fixed has an empty row.
struct Assembled {
  Device device;
  GatherScatter joined;
  Sparse part;

  // For each entry, and the same for all that are joined:
  /// The size of the terms that were summed into its diagonal, which says what is rounding error.
  std::vector<double> magnitudes;
  std::vector<std::int32_t> components;

  /// Whether this rank, of those that hold it, puts the entry in an aggregate.
  std::vector<unsigned char> is_mine;

  [[nodiscard]] std::int32_t size() const { return part.row_count(); }
  [[nodiscard]] bool is_alone() const {
    return joined.comm().size() == 1 && joined.copies().empty();
  }
  /// `GatherScatter::combine` on the host.
  [[nodiscard]] std::vector<double> combined(std::vector<double> values,
                                             Comm::Op op = Comm::Op::sum) const;
  /// The algebra for this rank's share of the host.
  [[nodiscard]] SparseAlgebra algebra() const;
};

[[nodiscard]] Assembled assemble(const MultigridLevel& level);

/// The whole matrix on every rank.
struct Gathered {
  Assembled whole;
  Sparse spread;   ///< From the whole vector to this rank's.
  Sparse collect;  ///< The reverse, for the entries that this rank owns.
};
[[nodiscard]] Gathered gather(const Assembled& a);

}  // namespace kiln::solvers
