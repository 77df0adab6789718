#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "form/scalar.hpp"

namespace kiln::form {

/// A value modulo a prime of 64 bits, with random inputs and with functions as unknown maps.
/// Scalars that the laws of arithmetic make equal have the same, and others almost surely do not.
using Fingerprint = std::uint64_t;

[[nodiscard]] std::vector<Fingerprint> fingerprints(std::span<const Scalar> roots);
/// That of the negative.
[[nodiscard]] Fingerprint negated(Fingerprint value);

[[nodiscard]] bool are_equivalent(std::span<const Scalar> a, std::span<const Scalar> b);

}  // namespace kiln::form
