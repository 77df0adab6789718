#pragma once

namespace kiln::engine {

/// The axes of an element, as kernels/element.okl names them. Two dimensions have no `axis_m`, and
/// one has `axis_s` alone.
enum Axis : int { axis_x, axis_m, axis_s };

constexpr int power(int base, int exponent) {
  return exponent <= 0 ? 1 : base * power(base, exponent - 1);
}

/// The axis along which entry `direction` of a gradient differentiates.
constexpr Axis axis_of(int direction, int dimension) {
  return direction == dimension - 1 ? axis_s : static_cast<Axis>(direction);
}

/// The number of values along `axis` in an element with `n` values a side.
constexpr int extent(Axis axis, int n, int dimension) {
  return axis == axis_s || axis < dimension - 1 ? n : 1;
}

}  // namespace kiln::engine
