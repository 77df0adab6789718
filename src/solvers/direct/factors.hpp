#pragma once
#include <cstdint>
#include <functional>
#include <span>

#include "kiln/la/sparse.hpp"

// Factorisations of a square matrix on one process, by Eigen. The matrix may list an entry more
// than once. They throw if it is singular, or if the factors would not fit in memory.
namespace kiln::solvers {

enum class Factorisation : std::uint8_t {
  cholesky,  ///< As `ldlt`, but the matrix must be positive definite.
  /// These two keep to the diagonal, in an order of minimum degree, which makes the least fill. A
  /// zero there is moved a little, so their solutions need refining.
  ldlt,
  lu,
  pivoted_lu,
};

/// Overwrites a right-hand side with the solution, or with that for the transposed matrix.
using Factors = std::function<void(std::span<double> values, bool is_transposed)>;

[[nodiscard]] Factors factorise(const Sparse& a, Factorisation kind);

/// Eliminates the unknowns in `order`, and drops the factors' small entries.
[[nodiscard]] Factors factorise_incompletely(const Sparse& a, std::span<const std::int32_t> order);

}  // namespace kiln::solvers
