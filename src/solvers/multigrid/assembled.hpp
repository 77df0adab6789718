#pragma once
#include <span>

#include "kiln/linear_operator.hpp"
#include "la/sparse.hpp"

namespace kiln::solvers {

/// Vectors that a matrix nearly maps to zero.
struct NearNullSpace {
  /// None stands for the constant of a scalar problem.
  int count = 0;
  /// So many come first that have one size everywhere, as the translations of a body do.
  int constants = 0;
  std::vector<double> values;  ///< As [entry][vector].
};

/// A square matrix that is the sum of the ranks' parts. An entry that is fixed has zeros in its row
/// and column. What is given for each entry is the same for all that are joined.
struct Assembled {
  Device device;
  GatherScatter joined;
  BlockSparse part;
  NearNullSpace modes;
  /// Of a scalar `part`. They hold what ties a good conductor to its surroundings, which rounding
  /// drops from the diagonal.
  std::vector<double> row_sums;
  /// The share of an entry's magnitude below which a pivot or a coupling is rounding error.
  double rounding = 1e-12;
  /// For each entry, the size of the terms that were summed into its diagonal.
  std::vector<double> magnitudes;
  /// For each node: whether this rank, of those that hold it, puts it in an aggregate.
  std::vector<unsigned char> is_mine;

  [[nodiscard]] bool is_scalar() const { return modes.count == 0; }
  [[nodiscard]] std::int32_t node_count() const { return part.nodes.row_count(); }
  [[nodiscard]] std::int32_t size() const { return node_count() * part.height; }
  [[nodiscard]] bool is_alone() const {
    return joined.comm().size() == 1 && joined.copies().empty();
  }
  /// `GatherScatter::combine` on the host.
  [[nodiscard]] std::vector<double> combined(std::vector<double> values,
                                             Comm::Op op = Comm::Op::sum) const;
  /// A scalar `part` times x, with an error that is as small as the differences within x.
  [[nodiscard]] std::vector<double> product(std::span<const double> x) const;
  /// Sets the row sums, and the diagonal to match.
  void set_row_sums(std::vector<double> sums);
};

/// The matrix with its `fixed` entries dropped. With no modes, each component has its constant.
/// Collective.
[[nodiscard]] Assembled constrained(const Device& device, const GatherScatter& joined,
                                    BlockSparse part, std::span<const std::int32_t> fixed,
                                    NearNullSpace modes);

/// Takes the row sums of a scalar matrix from its operator, whose errors on a constant cancel over
/// any region. That tells a part of the mesh that nearly floats from one that does.
void sharpen(Assembled& a, const LinearOperator& exact);

/// The whole matrix on every rank.
struct Gathered {
  Assembled whole;
  Sparse spread;   ///< From the whole vector to this rank's.
  Sparse collect;  ///< The reverse, for the entries that this rank owns.
};
[[nodiscard]] Gathered gather(const Assembled& a);

}  // namespace kiln::solvers
