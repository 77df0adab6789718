#pragma once
#include "kiln/linear_operator.hpp"
#include "solvers/direct/factors.hpp"

// Inverses on the host of an operator `a`, of which `terms` are this rank's. They have a transpose,
// and are zero at the fixed entries. Making one is collective, and throws on all ranks or on none.
namespace kiln::solvers {

/// Rank 0 gathers the matrix and each right-hand side.
[[nodiscard]] LinearOperator direct_inverse(const LinearOperator& a, const Sparse& terms,
                                            std::span<const std::int32_t> fixed,
                                            Factorisation kind);

/// Each rank factorises the block of its own unknowns incompletely, along the flow. Entries with
/// one number in `groups` are eliminated together.
[[nodiscard]] LinearOperator incomplete_inverse(const LinearOperator& a, const Sparse& terms,
                                                std::span<const std::int32_t> fixed,
                                                std::span<const std::int32_t> groups);

}  // namespace kiln::solvers
