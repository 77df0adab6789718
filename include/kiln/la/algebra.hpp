#pragma once
#include <optional>
#include <vector>

#include "kiln/la/sparse.hpp"
#include "kiln/linear_operator.hpp"

// Linear operators made of others. A result shares its terms, has a transpose if they all do, and
// a diagonal if that follows from theirs. Threads that share one take turns.
namespace kiln {

[[nodiscard]] LinearOperator operator+(const LinearOperator& a, const LinearOperator& b);
[[nodiscard]] LinearOperator operator-(const LinearOperator& a, const LinearOperator& b);
[[nodiscard]] LinearOperator operator*(double factor, const LinearOperator& a);
/// Applies `b`, and then `a`.
[[nodiscard]] LinearOperator operator*(const LinearOperator& a, const LinearOperator& b);

/// On the vectors that `like` gives.
[[nodiscard]] LinearOperator identity(const LinearOperator& like);

/// A matrix of operators by rows, in which an empty block is zero. Its vectors hold those of the
/// blocks one after another. Every row and column needs a block. Collective.
[[nodiscard]] LinearOperator blocks(
    const std::vector<std::vector<std::optional<LinearOperator>>>& rows);

/// A copy of `a` on a device, with its diagonal if it is square. It is this rank's alone.
[[nodiscard]] LinearOperator sparse_operator(const Device& device, const Sparse& a,
                                             Precision precision = Precision::fp64);

}  // namespace kiln
