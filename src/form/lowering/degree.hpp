#pragma once
#include <span>

#include "form/lowering/reference.hpp"

namespace kiln::form {

/// The degree of a rule for all of these integrands. docs/forms.md states how it is chosen.
[[nodiscard]] int rule_degree(std::span<const Scalar> integrands, const Reference& reference);

}  // namespace kiln::form
