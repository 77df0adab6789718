#pragma once
#include "kiln/linear_operator.hpp"
#include "la/sparse.hpp"

namespace kiln::la {

/// A copy of `a` on a device, for this rank alone.
[[nodiscard]] LinearOperator on_device(const Device& device, const BlockSparse& a,
                                       Precision precision = Precision::fp64);
/// The same for a matrix that acts on each of the interleaved `components` alike.
[[nodiscard]] LinearOperator on_device(const Device& device, const Sparse& a, int components = 1,
                                       Precision precision = Precision::fp64);

/// The map on the vectors of `like` whose image `add` adds to its second argument.
[[nodiscard]] LinearOperator adding(const LinearOperator& like, const LinearOperator::Apply& add);

/// `GatherScatter::combine` on the host.
template <class Real>
[[nodiscard]] std::vector<Real> combined(const Device& device, const GatherScatter& joined,
                                         std::vector<Real> values, Comm::Op op = Comm::Op::sum) {
  if (joined.comm().size() == 1 && joined.copies().empty()) return values;
  const Buffer<Real> buffer = device.upload(values);
  joined.combine(buffer, op);
  return buffer.download();
}

/// The sum of the ranks' `part`, whose outputs `output` joins.
[[nodiscard]] LinearOperator summed(const LinearOperator& part, const GatherScatter& output,
                                    const GatherScatter& input);

}  // namespace kiln::la
