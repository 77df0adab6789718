#pragma once
#include <span>

#include "form/lowering/reference.hpp"

namespace kiln::form {

/// The degree of a rule for all of these integrands. docs/forms.md states how it is chosen.
[[nodiscard]] int rule_degree(std::span<const Scalar> integrands, const Reference& reference);

/// Whether a rule of some degree is exact for all of them, on affine cells.
[[nodiscard]] bool are_polynomials(std::span<const Scalar> integrands, const Reference& reference);

}  // namespace kiln::form
