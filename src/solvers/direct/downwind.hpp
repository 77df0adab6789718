#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/la/sparse.hpp"

namespace kiln::solvers {

/// An order of the unknowns that follows a flow, which it reads off the matrix's skew part. Those
/// with one number in `groups` stay together. An upwind scheme's matrix is then block triangular,
/// unless the flow has loops, which are cut where the least flows in.
[[nodiscard]] std::vector<std::int32_t> downwind_order(const Sparse& a,
                                                       std::span<const std::int32_t> groups);

}  // namespace kiln::solvers
