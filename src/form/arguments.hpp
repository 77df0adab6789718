#pragma once
#include "form/scalar.hpp"
#include "kiln/form/form.hpp"

namespace kiln::form {

/// The nodes that have a `leaf`, each once.
[[nodiscard]] std::vector<Scalar> leaves_of(std::span<const Scalar> roots);

/// The mesh and the arguments of a form, each null if it has none. Throws if it has two of one.
[[nodiscard]] Scope scope_of(const fe::Form& form);

}  // namespace kiln::form
