#pragma once
#include "kiln/solvers/distributed.hpp"

namespace kiln::solvers {

/// Sums the ranks' terms of a matrix on the owners of their rows. If it is square, `roles` may say
/// which entries are fixed, and those get the identity's row and column. Collective.
[[nodiscard]] fe::OwnedRows sum_rows(const Comm& comm, const Sparse& terms, const fe::Layout& rows,
                                     const fe::Layout& columns,
                                     std::span<const unsigned char> roles = {});

}  // namespace kiln::solvers
