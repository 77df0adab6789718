#pragma once
#include "kiln/operator.hpp"

namespace kiln {

/// Operators between two spaces on the same elements.
struct Transfer {
  Operator to_fine;    ///< Interpolates.
  Operator to_coarse;  ///< Its transpose.
};

/// Transfer between two orders. The spaces' rules do not matter if both have Lagrange bases; others
/// need the same points.
[[nodiscard]] Transfer order_transfer(const Space& coarse, const Space& fine,
                                      const OperatorOptions& options = {});

/// The same from its parts. The points of the basis of `coarse` are the nodes of `fine`. Each
/// element's value for a fine entry is multiplied by that entry of `shares`: one over its
/// multiplicity on all ranks, or 0 to leave it out.
[[nodiscard]] Transfer order_transfer(const Space& coarse, const Restriction& fine,
                                      const Memory& shares, const OperatorOptions& options = {});

/// The sum of approximate inverses of the elements' matrices, by fast diagonalisation. The active
/// fields of `a` are the value or gradient of one space with a tensor basis. Each element counts as
/// a box with its mean coefficients, for which the inverse is exact; one with no mass term gets a
/// little for its constant mode.
[[nodiscard]] Operator element_inverse(const Operator& a);

}  // namespace kiln
