#pragma once
#include "form/lowering/port.hpp"
#include "form/lowering/reference.hpp"

namespace kiln::form {

/// When a gradient is divided by the Jacobian's determinant. Dividing the cofactors first gives
/// fewer numbers to store, and dividing last may give fewer to recompute.
enum class Division : std::uint8_t { first, last };

/// An integrand times its measure, but for the rule's weight, in values and derivatives on the
/// reference cell. The result depends on no address, and so is the same in every run.
[[nodiscard]] Scalar pull_back(const Scalar& integrand, const Reference& reference, Ports& ports,
                               Division division = Division::first);

/// The same for values, with no measure.
[[nodiscard]] std::vector<Scalar> pull_back_values(std::span<const Scalar> values,
                                                   const Reference& reference, Ports& ports);

/// Values that are pulled back, with each value and derivative as a sum over the layers of nodes
/// behind the face.
[[nodiscard]] std::vector<Scalar> in_layers(std::span<const Scalar> values,
                                            const Reference& reference, Ports& ports);

}  // namespace kiln::form
