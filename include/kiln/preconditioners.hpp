#pragma once
#include <cstdint>
#include <span>

#include "kiln/linear_operator.hpp"

namespace kiln {

// Each of these approximates the inverse of a linear operator as it is now, on the entries that are
// not in `fixed`. Over several ranks they are collective.

/// Inverts the block that couples the components of each node. It stays on the device, and takes
/// up to 32 components.
[[nodiscard]] LinearOperator point_block_jacobi(const Operator& a,
                                                std::span<const std::int32_t> fixed = {});

/// Assembles `a` and factorises it on the host, with Eigen. On one rank that is the exact inverse;
/// on several, each rank inverts the equations of its own nodes (restricted additive Schwarz).
/// Throws if the matrix is singular. It is for double precision.
[[nodiscard]] LinearOperator sparse_lu(const Operator& a, std::span<const std::int32_t> fixed = {});

}  // namespace kiln
