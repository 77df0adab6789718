#pragma once
#include <cstdint>
#include <optional>

#include "kiln/space.hpp"

namespace kiln {

/// One argument of a point function. The functions below make them. As an input, a value or
/// derivative is evaluated at the point; as an output, it is tested against the basis functions.
struct Field {
  Evaluation evaluation = Evaluation::weight;
  std::optional<Restriction> restriction;
  std::optional<Basis> basis;
  /// The field's own vector. An active field has none, and uses the one given to `apply`.
  std::optional<Memory> values;

  /// How many numbers the point function sees, as [quantity][component].
  [[nodiscard]] int size() const;
  [[nodiscard]] bool is_active() const noexcept { return restriction && !values; }
};

/// A number for each component; in H(div) and H(curl), a vector, as [axis][component].
[[nodiscard]] Field value(const Space& active);
[[nodiscard]] Field value(const Function& fixed);

/// Derivatives along the reference element's axes, as [axis][component].
[[nodiscard]] Field gradient(const Space& active);
[[nodiscard]] Field gradient(const Function& fixed);

/// Of a space in H(div): a number for each component.
[[nodiscard]] Field divergence(const Space& active);
[[nodiscard]] Field divergence(const Function& fixed);

/// Of a space in H(curl): [axis][component] in three dimensions, and else [component].
[[nodiscard]] Field curl(const Space& active);
[[nodiscard]] Field curl(const Function& fixed);

/// Values that are read or written as they are: the restriction has a node for each point.
[[nodiscard]] Field stored(const Restriction& active);
[[nodiscard]] Field stored(const PointData& data);

/// The quadrature weight, of the other fields' basis or of this one. Inputs only.
[[nodiscard]] Field weight();
[[nodiscard]] Field weight(const Basis& basis);

}  // namespace kiln
