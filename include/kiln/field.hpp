#pragma once
#include <cstdint>
#include <optional>

#include "kiln/space.hpp"

namespace kiln {

enum class Evaluation : std::uint8_t { value, gradient, stored, weight };

/// One argument of a point function. The functions below make them. As an input, a value or
/// gradient is evaluated at the point; as an output, it is tested against the basis functions.
struct Field {
  Evaluation evaluation = Evaluation::weight;
  std::optional<Restriction> restriction;
  std::optional<Basis> basis;
  /// The field's own vector. An active field has none, and uses the one given to `apply`.
  std::optional<Memory> values;

  /// How many numbers the point function sees, in an operator of the given dimension.
  [[nodiscard]] int size(int dimension) const;
};

/// A number for each component.
[[nodiscard]] Field value(const Space& active);
[[nodiscard]] Field value(const Function& fixed);

/// Derivatives along the reference element's axes, as [axis][component].
[[nodiscard]] Field gradient(const Space& active);
[[nodiscard]] Field gradient(const Function& fixed);

/// Point data, read or written as it is.
[[nodiscard]] Field stored(const PointData& data);

/// The quadrature weight. Inputs only.
[[nodiscard]] Field weight();

}  // namespace kiln
