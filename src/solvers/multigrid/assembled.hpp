#pragma once
#include "kiln/multigrid.hpp"
#include "la/sparse.hpp"

namespace kiln::solvers {

/// A symmetric matrix that is the sum of the ranks' parts. An entry that is fixed has an empty row.
struct Assembled {
  Device device;
  GatherScatter joined;
  Sparse part;
  /// Of `part`. They hold what ties a good conductor to its surroundings, which rounding drops from
  /// the diagonal.
  std::vector<double> row_sums;
  /// The share of an entry's magnitude below which a pivot or a coupling is rounding error.
  double rounding = 1e-12;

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
  /// `part` times x, with an error that is as small as the differences within x.
  [[nodiscard]] std::vector<double> product(std::span<const double> x) const;
  /// Sets the row sums, and the diagonal to match.
  void set_row_sums(std::vector<double> sums);
  /// The algebra for this rank's share of the host.
  [[nodiscard]] SparseAlgebra algebra() const;
};

[[nodiscard]] Assembled assemble(const MultigridLevel& level);

/// Takes the row sums of a scalar level from its operator, whose errors on a constant cancel over
/// any region. That tells a part of the mesh that nearly floats from one that does.
void sharpen(Assembled& a, const MultigridLevel& level);

/// The whole matrix on every rank.
struct Gathered {
  Assembled whole;
  Sparse spread;   ///< From the whole vector to this rank's.
  Sparse collect;  ///< The reverse, for the entries that this rank owns.
};
[[nodiscard]] Gathered gather(const Assembled& a);

}  // namespace kiln::solvers
