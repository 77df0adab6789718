#pragma once
// Passes over a lowered integrand that is linear in its arguments.
#include "form/lowering/port.hpp"

namespace kiln::form {

/// What multiplies each slot of the test function. It costs about as much as the integrand does.
struct Fluxes {
  std::vector<Scalar> slots;
  std::vector<Scalar> values;
};
[[nodiscard]] Fluxes fluxes_of(const Scalar& integrand, const Ports& ports);

/// Turns a * (b * u) into (a * b) * u where nothing else needs b * u, and a and b have no argument.
[[nodiscard]] std::vector<Scalar> with_factors_gathered(std::span<const Scalar> fluxes,
                                                        const Ports& ports);

/// A bilinear integrand times `weight`, as the sum of v[i] K[i][j] u[j]. Entries of K that are
/// equal but for their sign are one node. Those that vary at most with `unweighted` leave the
/// weight to u.
[[nodiscard]] Scalar as_matrix(const Scalar& integrand, const Scalar& weight, Level unweighted,
                               const Ports& ports);

}  // namespace kiln::form
