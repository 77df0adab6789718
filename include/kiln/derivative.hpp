#pragma once
#include <cstdint>
#include <optional>
#include <vector>

#include "kiln/field.hpp"
#include "kiln/operator_options.hpp"
#include "kiln/point_function.hpp"

namespace kiln {

struct Derivative {
  /// Takes each input, followed by its change if it is active, and gives the change of each active
  /// output. Its source is plain OKL, and its context is that of the original.
  PointFunction function;
  /// The floating-point operations of one call, if they do not depend on the data. A division or a
  /// maths function counts as one.
  std::optional<std::int64_t> flops;
};

/// The derivative of a point function with respect to its active inputs, by forward-mode
/// differentiation of its source. `Operator::linearize` makes an operator of it. Throws
/// `ErrorKind::compilation`, with the place, for what cannot be differentiated.
[[nodiscard]] Derivative differentiate(const PointFunction& function,
                                       const std::vector<Field>& inputs,
                                       const std::vector<Field>& outputs,
                                       Precision precision = Precision::fp64);

}  // namespace kiln
